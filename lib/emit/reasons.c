#include "lib/emit/reasons.h"

#include "ir/text.h"

static const char *const words[] = {
    [REASON_ASKED_FOR] = "asked for",
    [REASON_TUNED] = "chosen by the tuner, or to share weights with another size",
    [REASON_COPIES_LEAST] = "the direct sum copies least",
    [REASON_NO_WINDOW] =
        "Winograd needs a 3x3 window with stride 1, of floats or, for F(2x2), of small integers",
    [REASON_RULED_OUT] = "Winograd was ruled out",
    [REASON_HUGE_NUMBER] = "Winograd would spread the huge number in the operand over its tile",
    [REASON_FASTER_BYTES] = "Winograd would need 16 bits for each operand, where bytes are faster",
    [REASON_TOO_INEXACT] = "Winograd is too inexact for f16 unless asked for",
    [REASON_GROUPED_CHANNELS] = "Winograd would give each of the channels' groups to one work-item",
    [REASON_CHANGING_WEIGHTS] = "Winograd would transform the weights in each run",
    [REASON_MEMORY_CAPPED] = "Winograd needs scratch, and memory is capped",
    [REASON_REFUSED_WINDOW] =
        "it needs a 3x3 window with stride 1, of floats or, for F(2x2), of small integers",
    [REASON_REFUSED_SIZE] = "the patch matrix would be too large",
    [REASON_REFUSED_NO_PATCHES] = "a block has no patches to copy",
    [REASON_REFUSED_REGION] = "a block's data is not one region",
    [REASON_GROUP_PER_SEGMENT] = "a group for each segment",
    [REASON_GROUP_SCANS_VECTORS] = "a group for each segment, scanned within vectors",
    [REASON_GROUP_SHARES_ARRAYS] = "a group shares the arrays of each point",
    [REASON_GROUP_STAGES_INPUT] = "a group stages its input in local memory",
    [REASON_ITEM_PER_SEGMENT] = "an item for each segment",
    [REASON_LANE_PER_SEGMENT] = "a lane for each segment",
    [REASON_LOCAL_BINS] = "each group has bins in local memory",
    [REASON_GLOBAL_BINS] = "each group has bins in global memory",
    [REASON_SHARED_BINS] = "all groups update bins in global memory",
    [REASON_LAYERS_NESTED] =
        "its layers are nested, which saves launches and keeps their results in the cache",
    [REASON_PARTS_OF_REDUCE] = "parts of a long reduce, across groups",
    [REASON_JOINS_PARTS] = "joins the parts",
    [REASON_TOTALS_OF_SCAN] = "totals of the parts of a long scan, across groups",
    [REASON_MERGES_BINS] = "merges the bins of the parts, across groups",
    [REASON_PREPARES_OPERAND] = "pads and converts an operand once, for all the sums that read it",
    [REASON_JOINS_ARRAYS] = "joins arrays, for a launch that would take too many",
    [REASON_GIVES_FIRST_VALUES] = "gives the next launch its first values",
    [REASON_CLEARS_FLAGS] = "clears the flags of overflow",
};

static const char *reason_text(struct context *cx, const struct reason *reason, const char *target)
{
    const char *algorithm = algorithm_name(reason->algorithm);
    if (reason->kind == REASON_COMPARED)
        return format(cx, "the model gives %s %.2g cycles and the direct sum %.2g", algorithm, reason->cycles,
                      reason->direct_cycles);
    if (reason->kind == REASON_FASTEST_TILE)
        return format(cx, "the fastest tile in the model of %s, at about %.2g cycles", target,
                      reason->cycles);
    return reason->algorithm ? format(cx, "%s was asked for, but %s", algorithm, words[reason->kind])
                             : words[reason->kind];
}

const char *reasons_text(struct context *cx, const struct reason *last, const char *target)
{
    if (!last)
        return "";
    const char *own = reason_text(cx, last, target);
    return last->earlier ? format(cx, "%s; %s", reasons_text(cx, last->earlier, target), own) : own;
}
