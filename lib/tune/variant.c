#include "lib/tune/variant.h"

#include "ir/work.h"

#include <inttypes.h>
#include <string.h>

struct sighting {
    const struct layer_record *layer;
    struct pick pick;
};

struct observer {
    struct decisions decisions;
    const struct table *choices;
    const struct advisor *advisor;
    struct table *questions;
    int places;
    struct table answers;
    struct {
        LIST_OF(struct sighting *);
    } sightings;
};

/* -1 for a layer that a pass made up. */
static int slot_of(const struct layer_record *layer)
{
    return layer ? layer->source - 1 : -1;
}

/* The copies share only the bytes of their constants, so that no pass finds work that one could do for
 * another. */
static struct program *replicate(struct context *cx, const struct program *source, int variants)
{
    struct program *program = NEW(cx, struct program);
    program->name = source->name;
    vars_append(cx, &program->params, source->params);
    for (int variant = 0; variant < variants; variant++) {
        struct rewriter rewriter = new_rewriter(cx);
        EACH (var, param, source->params)
            if (variant) {
                bind_array(&rewriter, param, copy_var(cx, param));
                PUSH(cx, program->params, rewrite_array(&rewriter, param));
            }
        stmts_append(cx, &program->body, clone_stmts(&rewriter, source->body));
        EACH (var, output, source->outputs)
            PUSH(cx, program->outputs, rewrite_array(&rewriter, output));
    }
    return program;
}

static const struct question *question_for(struct context *cx, struct observer *o,
                                           const struct decision *decision)
{
    struct key key = key_of(cx, &o->answers, decision);
    uint64_t labels = 0;
    for (int i = 0; i < decision->count; i++)
        labels = hash_mix(labels, hash_text(decision->candidates[i].label));
    const char *id = format(cx, "%s%016" PRIx64, key.exact, labels);
    if (!table_get(o->questions, id)) {
        struct stmt *subject = (struct stmt *)decision->subject;
        double work = (double)count_macs(cx, one_stmt(cx, subject)) + (double)point_count(subject->axes);
        struct question *question = NEW(cx, struct question);
        *question = (struct question){id, key, decision->kind, work, decision->count, decision->candidates};
        table_put(o->questions, id, question);
    }
    return table_get(o->questions, id);
}

static int wanted_candidate(const struct observer *o, int slot, struct key key,
                            const struct decision *decision)
{
    if (!o->choices) {
        const struct record *record = find_record(o->advisor, key.exact);
        return record ? candidate_of(record, decision) : -1;
    }
    const char *label = table_get(&o->choices[slot / o->places], key.subject);
    return label ? find_candidate(decision, label) : -1;
}

static struct answer observe(struct decisions *self, struct context *cx, const struct decision *decision)
{
    struct observer *o = (struct observer *)self;
    int slot = slot_of(decision->layer);
    if (slot < 0)
        return (struct answer){0, ORIGIN_DEFAULT};
    const struct question *question = question_for(cx, o, decision);
    int candidate = (int)max64(0, wanted_candidate(o, slot, question->key, decision));
    note_answer(&o->answers, decision, candidate);
    struct sighting *sighting = NEW(cx, struct sighting);
    *sighting = (struct sighting){decision->layer, {question, candidate}};
    PUSH(cx, o->sightings, sighting);
    return (struct answer){candidate, candidate ? ORIGIN_TUNED : ORIGIN_DEFAULT};
}

static void collect_picks(struct context *cx, const struct observer *o, struct batch *batch)
{
    /* Under a memory cap the passes run several times, and only the last run counts. */
    struct table current = {cx};
    EACH (layer_record, layer, *batch->compilation->layers) {
        table_visit(&current, layer);
        int slot = slot_of(layer);
        if (slot >= 0 && slot < batch->places)
            batch->names[slot] = format(cx, "%s (%s)", shapes_of_layers(cx, (struct layer_list){&layer, 1}),
                                        identifier_from(cx, layer->result->name));
    }
    EACH (sighting, sighting, o->sightings)
        if (table_number(&current, sighting->layer))
            PUSH(cx, batch->outcomes[slot_of(sighting->layer)].picks, sighting->pick);
}

static void assign_launches(struct context *cx, struct batch *batch)
{
    int count = batch->compilation->module.launches.count;
    const struct layer_list *lists = layers_of_launches(batch->compilation);
    batch->launch_slots = NEW_ARRAY(cx, int, count);
    int owner = batch->variants * batch->places - 1;
    for (int i = count - 1; i >= 0; i--) {
        int stored = lists[i].count ? slot_of(lists[i].at[lists[i].count - 1]) : -1;
        batch->launch_slots[i] = owner = stored < 0 ? owner : stored;
        EACH (layer_record, layer, lists[i])
            if (slot_of(layer) >= 0 && slot_of(layer) != owner)
                batch->outcomes[slot_of(layer)].partner = owner % batch->places;
    }
}

/* Kernels take each array as a buffer and an offset, so moving one out of the arena leaves their code alone.
 */
static void open_layers(struct context *cx, struct batch *batch)
{
    struct module module = batch->compilation->module;
    struct program *program = arena_copy(cx, module.program, 1, sizeof *program);
    program->outputs = (struct vars){0};
    vars_append(cx, &program->outputs, module.program->outputs);
    batch->output_slots = NEW_ARRAY(cx, int, program->outputs.count + module.launches.count);
    for (int i = 0, each = program->outputs.count / batch->variants; i < program->outputs.count; i++)
        batch->output_slots[i] = (i / each + 1) * batch->places - 1;
    bool *is_open = NEW_ARRAY(cx, bool, batch->variants * batch->places);
    for (int i = module.launches.count - 1; i >= 0; i--) {
        int slot = batch->launch_slots[i];
        struct var *array = module.launches.at[i]->origin->results.at[0];
        int output = vars_find(program->outputs, array);
        if (!is_open[slot] && output >= 0 && output < module.program->outputs.count)
            batch->output_slots[output] = slot;
        if (!is_open[slot] && output < 0 && array->shape.count <= MAX_RANK &&
            vars_has(module.launches.at[i]->buffers, array)) {
            batch->output_slots[program->outputs.count] = slot;
            PUSH(cx, program->outputs, array);
        }
        is_open[slot] = true;
    }
    module.program = batch->open_program = program;
    module.offsets = (struct table){cx};
    EACH (dispatch, kernel, module.launches) {
        struct vars buffers = kernel->buffers;
        EACH (var, array, buffers)
            if (!vars_has(program->outputs, array) && !table_number(&module.offsets, array))
                table_add(&module.offsets, array, table_number(&batch->compilation->module.offsets, array));
    }
    batch->open_plan = draft_plan(cx, &(struct plan_contents){&module, module.writer->finish(module.writer),
                                                              batch->compilation->options.target.name});
    memcpy(batch->open_plan.constants, batch->plan.constants, (size_t)module.constant_bytes);
    seal_plan(batch->open_plan);
}

struct batch compile_batch(clconv_compiler *compiler, struct table *questions, const struct table *choices,
                           int variants)
{
    struct context *cx = &compiler->cx;
    int places = compiler->program->body.count;
    struct observer *o = NEW(cx, struct observer);
    *o = (struct observer){{observe, SEARCHED_CANDIDATES},
                           choices,
                           choices ? NULL : new_advisor(compiler),
                           questions,
                           places,
                           {cx}};
    struct options options = compiler->options;
    options.decisions = &o->decisions;
    options.progress = NULL;
    options.dump_after = NULL;
    struct batch batch = {variants, places,
                          run_passes(cx, replicate(cx, compiler->program, variants), options),
                          NEW_ARRAY(cx, struct outcome, variants * places)};
    batch.names = NEW_ARRAY(cx, const char *, places);
    for (int slot = 0; slot < variants * places; slot++)
        batch.outcomes[slot].partner = slot % places;
    collect_picks(cx, o, &batch);
    assign_launches(cx, &batch);
    batch.plan = write_plan(batch.compilation, 0);
    open_layers(cx, &batch);
    return batch;
}
