/* Times the candidates of each menu that a source is asked, beside the model's choice. For each menu it
 * prints its kind, the time of the choice over that of the best, how many were timed, and the labels of those
 * two. Usage: rank-menus FILE.seg CANDIDATES SECONDS */
#include "lib/tune/measure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { VARIANTS = 8 }; /* in one program, of which the first is the model's choice */

struct request {
    const char *file;
    int candidates;
    double seconds;
};

static double time_of(const struct stopwatch *stopwatch, int variant)
{
    double ms = 0;
    for (int place = 0; place < stopwatch->batch->places; place++)
        ms += stopwatch->slot_ms[variant * stopwatch->batch->places + place];
    return ms;
}

/* The best of many noisy times is partly luck, so one instance picks the winner and another times it. */
struct winner {
    int candidate;
    double picking_ratio;
    double ratio;
};

static void time_batch(struct lab *lab, const struct bench *bench, const struct question *question, int first,
                       int count, double seconds, struct winner *winner)
{
    struct context *cx = &lab->compiler->cx;
    struct table choices[VARIANTS];
    for (int i = 0; i <= count; i++) {
        choices[i] = (struct table){cx, .by_text = true};
        table_put(&choices[i], question->key.subject, question->candidates[i ? first + i - 1 : 0].label);
    }
    struct batch batch = compile_batch(lab->compiler, &lab->questions, choices, count + 1);
    struct stopwatch picker = new_stopwatch(bench, &batch);
    struct stopwatch judge = new_stopwatch(bench, &batch);
    race(cx, &picker, &judge, seconds);
    for (int i = 1; i <= count; i++) {
        double ratio = time_of(&picker, 0) / time_of(&picker, i);
        if (ratio > winner->picking_ratio)
            *winner = (struct winner){first + i - 1, ratio, fmax(1, time_of(&judge, 0) / time_of(&judge, i))};
    }
    clconvrt_instance_free(picker.instance);
    clconvrt_instance_free(judge.instance);
}

static void rank_menu(struct lab *lab, const struct bench *bench, const struct question *question,
                      const struct request *request)
{
    int count = (int)min64(question->count, request->candidates);
    struct winner winner = {0, 1, 1};
    for (int first = 1; first < count; first += VARIANTS - 1)
        time_batch(lab, bench, question, first, (int)min64(VARIANTS - 1, count - first), request->seconds,
                   &winner);
    printf("%s\t%.4f\t%d\t%s\t%s\n", question->kind, winner.ratio, count, question->candidates[0].label,
           question->candidates[winner.candidate].label);
}

static void rank_menus(clconv_compiler *compiler, void *argument)
{
    const struct request *request = argument;
    struct context *cx = &compiler->cx;
    clconvrt_error error;
    struct text source = read_whole_file(cx, request->file);
    require_runtime(cx, clconv_load(compiler, request->file, source.bytes, source.size, &error), &error);
    require_runtime(cx, clconv_fill_inputs(compiler, 1, &error), &error);
    compiler->options.target = resolve_target(compiler);
    struct lab lab = {compiler, {cx, .by_text = true}};
    lab.alone = compile_batch(compiler, &lab.questions, &(struct table){cx, .by_text = true}, 1);
    struct bench bench = {&lab};
    require_runtime(cx, clconvrt_device_open(NULL, &bench.device, &error), &error);
    for (int place = 0; place < lab.alone.places; place++)
        for (int i = 0; i < lab.alone.outcomes[place].picks.count; i++)
            rank_menu(&lab, &bench, lab.alone.outcomes[place].picks.at[i].question, request);
    clconvrt_device_close(bench.device);
}

int main(int argc, char **argv)
{
    clconv_compiler *compiler = clconv_create();
    clconvrt_error error = {.message = "usage: rank-menus FILE.seg CANDIDATES SECONDS"};
    if (argc != 4 || !compiler ||
        compiler_run(compiler, rank_menus,
                     &(struct request){argv[1], (int)strtol(argv[2], NULL, 10), strtod(argv[3], NULL)},
                     &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    clconv_destroy(compiler);
    return 0;
}
