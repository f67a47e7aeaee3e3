/* `run --top`: the classes with the highest scores, and their labels. */
#include "cli/cli.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_TOP = 5 };

static struct labels labels_for(const char *path, size_t classes, const char *output)
{
    struct labels labels = read_labels(path);
    if (labels.count != classes)
        die(EXIT_USAGE, "%s has %zu lines of labels, but output '%s' has %zu classes%s", path, labels.count,
            output, classes,
            labels.count + 1 == classes || labels.count == classes + 1
                ? "; many models, but not all, start with a class for the background"
                : "");
    return labels;
}

struct classes prepare_classes(const struct arguments *arguments, const clconvrt_tensor *output)
{
    struct classes classes = {DEFAULT_TOP, element_count(output)};
    for (int d = 0; d < output->rank; d++)
        if (output->dims[d] != 1 && (size_t)output->dims[d] != classes.count)
            die(EXIT_USAGE, "--top and --labels need one list of scores, but output '%s' has more dimensions",
                output->name);
    if (arguments->top) {
        char *end;
        long long top = strtoll(arguments->top, &end, 10);
        if (*end || top < 1)
            die(EXIT_USAGE, "expected a number from 1 for --top, found '%s'", arguments->top);
        classes.shown = (unsigned long long)top < classes.count ? (size_t)top : classes.count;
    }
    classes.shown = classes.shown < classes.count ? classes.shown : classes.count;
    if (arguments->labels)
        classes.labels = labels_for(arguments->labels, classes.count, output->name);
    return classes;
}

struct score {
    double value;
    size_t index;
};

/* Highest first, and NaN last. */
static int compare_scores(const void *left, const void *right)
{
    const struct score *a = left;
    const struct score *b = right;
    if (isnan(a->value) != isnan(b->value))
        return isnan(a->value) ? 1 : -1;
    return a->value > b->value ? -1 : a->value < b->value ? 1 : (a->index > b->index) - (a->index < b->index);
}

static void print_json_score(struct score score, const char *label)
{
    printf("{\"class\": %zu, \"score\": ", score.index);
    if (isfinite(score.value))
        printf("%.9g", score.value);
    else
        fputs("null", stdout);
    if (label) {
        fputs(", \"label\": ", stdout);
        print_json_string(label);
    }
    putchar('}');
}

void print_classes(struct classes classes, clconvrt_type type, const void *values, bool as_json)
{
    struct score *scores = allocate(classes.count, sizeof *scores);
    for (size_t i = 0; i < classes.count; i++)
        scores[i] = (struct score){element_at(type, values, i), i};
    qsort(scores, classes.count, sizeof *scores, compare_scores);
    printf(as_json ? "{\"top\": [" : "class      score%s\n", classes.labels.names ? "  label" : "");
    for (size_t i = 0; i < classes.shown; i++) {
        const char *label = classes.labels.names ? classes.labels.names[scores[i].index] : NULL;
        if (as_json) {
            fputs(i ? ", " : "", stdout);
            print_json_score(scores[i], label);
        } else {
            printf("%5zu %10.4g%s%s\n", scores[i].index, scores[i].value, label ? "  " : "",
                   label ? label : "");
        }
    }
    fputs(as_json ? "]}\n" : "", stdout);
    free(scores);
    free_labels(classes.labels);
}
