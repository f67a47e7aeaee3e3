/* A profile as one page of HTML and SVG, with no script and nothing to fetch. */
#include "cli/profile.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 960, LEFT = 64, RIGHT = 940, TOP = 14, BELOW = 46 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<style>\n"
    ":root { color-scheme: light dark; --maths: #2f6fb7; --memory: #d9822b; --grid: #8884; }\n"
    "body { font: 15px/1.4 system-ui, sans-serif; max-width: 1000px; margin: 2em auto; padding: 0 1em; }\n"
    "h1 { font-size: 1.4em; overflow-wrap: anywhere; } h2 { font-size: 1.1em; margin: 1.6em 0 .2em; }\n"
    "p { margin: .3em 0; } svg { width: 100%; } svg text { font-size: 12px; fill: currentColor; }\n"
    ".grid { stroke: var(--grid); } .roof { fill: none; stroke: currentColor; stroke-width: 1.5; }\n"
    ".maths { fill: var(--maths); color: var(--maths); } .memory { fill: var(--memory); color: "
    "var(--memory); }\n"
    "circle { fill-opacity: .6; } rect { stroke: Canvas; stroke-width: .5; } .live { fill: #5a9a68; }\n"
    "a:hover > * { stroke: currentColor; stroke-width: 2; } tr:target { background: var(--grid); }\n"
    "table { border-collapse: collapse; width: 100%; font-size: 13px; font-variant-numeric: tabular-nums; }\n"
    "th, td { padding: .2em .5em; text-align: right; border-bottom: 1px solid var(--grid); white-space: "
    "nowrap; }\n"
    ".words { text-align: left; white-space: normal; min-width: 17em; }\n"
    ".name { text-align: left; width: 35%; max-width: 0; overflow: hidden; text-overflow: ellipsis; }\n"
    "</style>\n";

struct axis {
    double low;
    double high;
    bool is_logarithmic;
    const char *label;
};

struct chart {
    FILE *out;
    int bottom;
    struct axis x;
    struct axis y;
};

static void print_text(FILE *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at < ' ')
            fputs("&#xFFFD;", out);
        else if (*at == '<' || *at == '>' || *at == '&' || *at == '"' || *at == '\'')
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
}

static double fraction_of(struct axis axis, double value)
{
    value = fmin(fmax(value, axis.low), axis.high);
    return axis.is_logarithmic ? log(value / axis.low) / log(axis.high / axis.low)
                               : (value - axis.low) / (axis.high - axis.low);
}

static double x_of(const struct chart *chart, double value)
{
    return LEFT + fraction_of(chart->x, value) * (RIGHT - LEFT);
}

static double y_of(const struct chart *chart, double value)
{
    return chart->bottom - fraction_of(chart->y, value) * (chart->bottom - TOP);
}

static double tick_of(struct axis axis, int number)
{
    static const double in_decade[] = {1, 2, 5};
    int decade = number / 3;
    if (axis.is_logarithmic)
        return axis.low * pow(10, decade) * in_decade[number % 3];
    double step = pow(10, floor(log10(axis.high)));
    return number * (axis.high < 2 * step ? step / 5 : axis.high < 5 * step ? step / 2 : step);
}

static struct axis linear_axis(double high, const char *label)
{
    return (struct axis){0, high > 0 ? high : 1, false, label};
}

static struct axis logarithmic_axis(double low, double high, const char *label)
{
    return (struct axis){pow(10, floor(log10(low))), 2 * high, true, label};
}

static void open_chart(const struct chart *chart, const char *name)
{
    FILE *out = chart->out;
    fprintf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", WIDTH, chart->bottom + BELOW,
            name);
    for (int i = 0; tick_of(chart->x, i) <= chart->x.high; i++) {
        double x = x_of(chart, tick_of(chart->x, i));
        fprintf(out, "<path class=\"grid\" d=\"M%.1f %dV%d\"/>", x, TOP, chart->bottom);
        fprintf(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%g</text>\n", x, chart->bottom + 17,
                tick_of(chart->x, i));
    }
    for (int i = 0; tick_of(chart->y, i) <= chart->y.high; i++) {
        double y = y_of(chart, tick_of(chart->y, i));
        fprintf(out, "<path class=\"grid\" d=\"M%d %.1fH%d\"/>", LEFT, y, RIGHT);
        fprintf(out, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%g</text>\n", LEFT - 6, y + 4,
                tick_of(chart->y, i));
    }
    fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>\n", (LEFT + RIGHT) / 2,
            chart->bottom + BELOW - 8, chart->x.label);
    fprintf(out, "<text transform=\"translate(14 %d) rotate(-90)\" text-anchor=\"middle\">%s</text>\n",
            (TOP + chart->bottom) / 2, chart->y.label);
}

/* A mark names its launch when pointed at, and leads to its row of the table. */
static void open_mark(FILE *out, const struct profile *profile, int index)
{
    const struct profiled_launch *launch = &profile->launches[index];
    fprintf(out, "<a href=\"#launch-%d\"><title>%d ", index, index);
    print_text(out, launch->work->layer);
    fputs(": ", out);
    print_text(out, launch->work->shapes);
    fprintf(out, ", %.4f ms</title>", launch->timed.ms);
}

static const char *limit_of(const struct profiled_launch *launch)
{
    return launch->is_memory_bound ? "memory" : "maths";
}

static bool is_on_roofline(const struct profiled_launch *launch)
{
    return launch->gflops > 0 && launch->gbps > 0 && !launch->timed.info.is_skipped;
}

static struct chart roofline_chart(FILE *out, const struct profile *profile, double peak)
{
    double ridge = peak / profile->peaks.gbps;
    double least_intensity = ridge / 2;
    double most_intensity = ridge * 2;
    double slowest = peak / 2;
    for (int i = 0; i < profile->plan->launch_count; i++) {
        const struct profiled_launch *launch = &profile->launches[i];
        if (!is_on_roofline(launch))
            continue;
        least_intensity = fmin(least_intensity, launch->gflops / launch->gbps);
        most_intensity = fmax(most_intensity, launch->gflops / launch->gbps);
        slowest = fmin(slowest, launch->gflops);
    }
    return (struct chart){out, 330, logarithmic_axis(least_intensity, most_intensity, "FLOP for each byte"),
                          logarithmic_axis(slowest, peak, "GFLOP/s")};
}

static void draw_roof(const struct chart *chart, const struct peaks *peaks, enum arithmetic arithmetic)
{
    double peak = peaks->gflops[arithmetic];
    double start = fmax(chart->x.low, chart->y.low / peaks->gbps);
    fprintf(chart->out, "<path class=\"roof\" d=\"M%.1f %.1fL%.1f %.1fH%d\"/>\n", x_of(chart, start),
            y_of(chart, fmin(peak, start * peaks->gbps)), x_of(chart, peak / peaks->gbps), y_of(chart, peak),
            RIGHT);
    fprintf(chart->out, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s: %.0f GFLOP/s</text>\n", RIGHT,
            y_of(chart, peak) - 6, arithmetic_name(arithmetic), peak);
}

static void draw_roofline(FILE *out, const struct profile *profile)
{
    double peak = 0;
    for (int i = 0; i < ARITHMETIC_COUNT; i++)
        peak = fmax(peak, profile->peaks.gflops[i]);
    fputs("<h2>Roofline</h2>\n", out);
    if (peak <= 0 || profile->peaks.gbps <= 0 || profile->launch_ms <= 0) {
        fputs("<p>No timed launch sums products.</p>\n", out);
        return;
    }
    fprintf(out,
            "<p>A circle's area is its launch's time. The slope is %.1f GB/s, measured over %d MiB; a launch "
            "whose arrays stay in a nearer cache may lie above it.</p>\n",
            profile->peaks.gbps, (int)(profile->peaks.streamed_bytes >> 20));
    struct chart chart = roofline_chart(out, profile, peak);
    open_chart(&chart, "Roofline");
    for (int i = 0; i < ARITHMETIC_COUNT; i++)
        if (profile->peaks.gflops[i] > 0)
            draw_roof(&chart, &profile->peaks, i);
    for (int i = 0; i < profile->plan->launch_count; i++) {
        const struct profiled_launch *launch = &profile->launches[i];
        if (!is_on_roofline(launch))
            continue;
        open_mark(out, profile, i);
        fprintf(out, "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\"/></a>\n", limit_of(launch),
                x_of(&chart, launch->gflops / launch->gbps), y_of(&chart, launch->gflops),
                fmax(2, 24 * sqrt(launch->timed.ms / profile->launch_ms)));
    }
    fputs("</svg>\n", out);
}

/* One bar for each launch, as wide as its time. */
static void draw_bars(const struct chart *chart, const struct profile *profile, bool of_arena)
{
    double now = 0;
    for (int i = 0; i < profile->plan->launch_count; i++) {
        const struct profiled_launch *launch = &profile->launches[i];
        if (launch->timed.info.is_skipped)
            continue;
        double left = x_of(chart, now + launch->timed.gap_ms);
        now += launch->timed.gap_ms + launch->timed.ms;
        double top = y_of(chart, of_arena ? (double)launch->work->live_bytes / 1024 : 100 * launch->share);
        open_mark(chart->out, profile, i);
        fprintf(chart->out, "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"/></a>\n",
                of_arena ? "live" : limit_of(launch), left, top, x_of(chart, now) - left,
                chart->bottom - top);
    }
}

static void draw_timelines(FILE *out, const struct profile *profile)
{
    struct axis time = linear_axis(profile->launch_ms + profile->gap_ms, "ms");
    fputs(
        "<h2>Timeline</h2>\n<p>The space above a bar is time that could be won. Each launch is held against "
        "the nearer peak: <b class=\"maths\">maths</b> or <b class=\"memory\">memory</b>.</p>\n",
        out);
    struct chart chart = {out, 190, time, linear_axis(100, "% of peak")};
    open_chart(&chart, "Timeline");
    draw_bars(&chart, profile, false);

    double arena = (double)profile->plan->arena_bytes / 1024;
    fprintf(out,
            "</svg>\n<h2>Arena</h2>\n<p>The bytes in use while each launch runs. The line is the arena's "
            "size, %.0f KiB.</p>\n",
            arena);
    chart.y = linear_axis(1.05 * arena, "KiB");
    open_chart(&chart, "The arena's use over time");
    draw_bars(&chart, profile, true);
    fprintf(out, "<path class=\"roof\" d=\"M%d %.1fH%d\"/>\n</svg>\n", LEFT, y_of(&chart, arena), RIGHT);
}

static void print_table(FILE *out, const struct profile *profile)
{
    fputs("<h2>Launches</h2>\n<table>\n<tr><th>#<th>ms<th>GFLOP/s<th>GB/s<th>Of peak<th>Algorithm"
          "<th class=\"name\">Layer<th class=\"words\">Shapes\n",
          out);
    for (int i = 0; i < profile->plan->launch_count; i++) {
        const struct profiled_launch *launch = &profile->launches[i];
        fprintf(out, "<tr id=\"launch-%d\"><td>%d<td>%.4f<td>%.1f<td>%.1f<td class=\"%s\">%.0f%% %s<td>%s", i,
                i, launch->timed.ms, launch->gflops, launch->gbps, limit_of(launch), 100 * launch->share,
                limit_of(launch), launch->work->algorithm);
        fputs("<td class=\"name\" title=\"", out);
        print_text(out, launch->work->layer);
        fputs("\">", out);
        print_text(out, launch->work->layer);
        fputs("<td class=\"words\">", out);
        print_text(out, launch->work->shapes);
        fputs(launch->timed.info.is_skipped ? " (prepared once)\n" : "\n", out);
    }
    fputs("</table>\n", out);
}

static void print_heading(FILE *out, const struct profile *profile)
{
    fputs("<title>Profile of ", out);
    print_text(out, profile->source);
    fputs("</title>\n<h1>Profile of ", out);
    print_text(out, profile->source);
    fputs("</h1>\n<p>", out);
    print_text(out, profile->device);
    fputs(", as ", out);
    print_text(out, profile->plan->target);
    fprintf(out,
            "</p>\n<p>Latency <b>%.3f ms</b>, pipelined %.3f ms. The launches take %.3f ms, and the gaps "
            "between them %.3f ms.</p>\n",
            profile->times.latency_ms, profile->times.pipelined_ms, profile->launch_ms, profile->gap_ms);
}

void write_profile_page(const struct profile *profile, const char *path)
{
    char *page = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&page, &size);
    if (!out)
        die(EXIT_UNSUPPORTED, "out of memory");
    fputs(head, out);
    print_heading(out, profile);
    draw_roofline(out, profile);
    draw_timelines(out, profile);
    print_table(out, profile);
    fputs("</html>\n", out);
    if (ferror(out) | fclose(out))
        die(EXIT_UNSUPPORTED, "out of memory");
    write_files(&(struct output_file){path, {{page, size}}}, 1);
    free(page);
}
