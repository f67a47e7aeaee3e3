/* The strategies for each form of statement. */
#ifndef PASSES_STRATEGY_STRATEGIES_H
#define PASSES_STRATEGY_STRATEGIES_H

#include "passes/strategy/setting.h"

void choose_for_reduce(struct setting setting, struct stmt *reduce);
/* For a map whose body is one reduce. False if it is best left whole. */
bool split_reduce_of(struct setting setting, struct stmt *map);
bool wants_group_for_reduce(struct setting setting, const struct stmt *map);
void choose_for_scan(struct setting setting, struct stmt *scan);
void choose_for_hist(struct setting setting, struct stmt *hist);
void choose_for_loop(struct setting setting, struct stmt *loop);
/* Gives each group a block of the map, and a copy in local memory of what the block reads. */
bool stage_tiles(struct compilation *c, struct stmt *map);
/* Returns how many of the reduce's first axes count such parts; 0 if it is best left whole. */
int cut_into_cached_parts(struct setting setting, struct stmt *map, struct stmt *reduce);

#endif
