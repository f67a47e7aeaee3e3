/* The language, from the data files in tests/language and the examples in its manual. */
#include "tests/support/harness.h"

#include "ir/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct example {
    const char *place;
    const char *text;
};

struct examples {
    LIST_OF(struct example);
};

static struct context cx;
static struct examples valid;
static struct examples invalid;

/* Takes the text from each `opening` up to the next `closing`. One that states no values must be refused. */
static void collect(const char *path, const char *opening, const char *closing)
{
    FILE *file = fopen(path, "r");
    char *all = NULL;
    size_t size = 0;
    if (!file || getdelim(&all, &size, 0, file) < 0) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    for (const char *at = all, *end; (at = strstr(at, opening)); at = end) {
        int line = 1 + count_occurrences(format(&cx, "%.*s", (int)(at + 1 - all), all), "\n");
        at = strchr(at + 1, '\n') + 1;
        end = strstr(at, closing) ? strstr(at, closing) : at + strlen(at);
        struct example example = {format(&cx, "%s:%d", path, line),
                                  format(&cx, "%.*s\n", (int)(end - at), at)};
        PUSH(&cx, *(strstr(example.text, "\n#= ") ? &valid : &invalid), example);
    }
    free(all);
    fclose(file);
}

/* ---- Programs with their results ---- */

/* The values on `#=` lines are the language's own literals, so the parser reads them. */
static struct var *stated_value(const char *name, const char *value)
{
    const char *text = format(&cx, "fn stated() -> (v) { let v = [%s]; }", value);
    struct program *program = read_program(&cx, &(struct source){name, text, strlen(text)});
    struct expr *element = program->body.at[program->body.count - 1]->values.at[0];
    struct shape shape = program->outputs.at[0]->shape;
    struct var *array = new_array(&cx, name, element->type, (struct shape){shape.at + 1, shape.count - 1});
    void *data = arena_alloc(&cx, 1, sizeof(union number));
    if (element->kind == EXPR_CONST)
        store_number(array->type, data, 0, element->value);
    array->data = element->kind == EXPR_CONST ? data : element->var->data;
    return array;
}

struct run {
    const struct example *example;
    struct vars stated;
    struct program *program;
};

static void read_example(struct context *context, void *argument)
{
    struct run *run = argument;
    const char *text = run->example->text;
    run->program = read_program(context, &(struct source){run->example->place, text, strlen(text)});
    for (const char *at = text; (at = strstr(at, "\n#= ")); at++) {
        const char *name = format(&cx, "%.*s", (int)strcspn(at + 4, " "), at + 4);
        const char *value = strchr(at + 4, '=') + 1;
        PUSH(&cx, run->stated, stated_value(name, format(&cx, "%.*s", (int)strcspn(value, "\n"), value)));
    }
}

static const struct var *stated_for(const struct run *run, const struct var *var)
{
    EACH (var, stated, run->stated)
        if (!strcmp(stated->name, var->name)) {
            const char *wanted = type_text(&cx, stated->type, stated->shape);
            const char *type = type_text(&cx, var->type, var->shape);
            ck_assert_msg(!strcmp(type, wanted), "%s: '%s' is %s, not %s", run->example->place, var->name,
                          type, wanted);
            return stated;
        }
    ck_abort_msg("%s states no value for '%s'", run->example->place, var->name);
    return NULL;
}

static clconv_compiler *load_example(const struct run *run, const char *text, const char *options)
{
    clconvrt_error error;
    clconv_compiler *compiler = compiler_with(options);
    EACH (var, param, run->program->params) {
        clconvrt_tensor tensor = {NULL, (clconvrt_type)param->type, param->shape.count};
        for (int d = 0; d < tensor.rank; d++)
            tensor.dims[d] = param->shape.at[d];
        ck_ok(clconv_bind(compiler, &tensor, stated_for(run, param)->data, &error));
    }
    ck_ok(clconv_load(compiler, "example.seg", text, strlen(text), &error));
    return compiler;
}

static void assert_stated_results(const struct run *run, clconv_compiler *compiler, void **results,
                                  const char *where)
{
    void **wanted = NEW_ARRAY(&cx, void *, run->program->outputs.count);
    for (int i = 0; i < run->program->outputs.count; i++)
        wanted[i] = (void *)stated_for(run, run->program->outputs.at[i])->data;
    assert_same_results(compiler, results, wanted, format(&cx, "in %s, %s", run->example->place, where));
    free_results(compiler, results);
}

START_TEST(gives_the_stated_results)
{
    struct run run = {&valid.at[_i]};
    ck_assert_msg(!context_run(&cx, read_example, &run), "%s", cx.message);
    clconv_compiler *compiler = load_example(&run, run.example->text, NULL);
    assert_stated_results(&run, compiler, run_on_reference(compiler), "on the reference");

    const char *printed = emitted(compiler, CLCONV_IR);
    clconv_compiler *again = load_example(&run, printed, NULL);
    ck_assert_str_eq(emitted(again, CLCONV_IR), printed);
    assert_stated_results(&run, again, run_on_reference(again), "once printed");

    clconv_compiler *native =
        load_example(&run, run.example->text, _i % 2 ? "device=native" : "device=native target=cpu-sse");
    assert_stated_results(&run, native, run_on_device(native, NULL), "as native code");
    clconv_destroy(native);

    if (is_sampled(_i))
        assert_stated_results(&run, compiler, run_on_device(compiler, NULL), "on the device");
    clconv_destroy(again);
    clconv_destroy(compiler);
}
END_TEST

/* ---- Programs with their messages ---- */

START_TEST(is_refused_with_the_stated_message)
{
    const char *text = invalid.at[_i].text;
    const char *comment = strstr(text, "\n# ") + 1;
    const char *line = comment - 1;
    while (line > text && line[-1] != '\n')
        line--;
    int column = (int)strcspn(comment, "^");
    const char *what = comment + column + 2;
    bool is_limit = !strncmp(what, "limit: ", 7);
    what += is_limit ? 7 : 0;
    const char *wanted = format(&cx, "bad.seg:%d:%d: %.*s\n  %.*s  %*s^",
                                count_occurrences(text, "\n") - count_occurrences(comment, "\n"), column + 1,
                                (int)strcspn(what, "\n"), what, (int)(comment - line), line, column, "");
    clconvrt_error error = {0};
    clconv_compiler *compiler = clconv_create();
    clconvrt_status status = clconv_load(compiler, "bad.seg", text, strlen(text), &error);
    ck_assert_msg(
        status == (is_limit ? CLCONVRT_UNSUPPORTED : CLCONVRT_BAD_INPUT) && !strcmp(error.message, wanted),
        "%s gives status %d and\n%s\nin place of\n%s", invalid.at[_i].place, status, error.message, wanted);
    clconv_destroy(compiler);
}
END_TEST

/* ---- Slips of the hand ---- */

/* Replaces a few characters with a few from elsewhere in the text. */
static const char *with_slip(const char *text, uint64_t *seed)
{
    int length = (int)(strstr(text, "\n#= ") - text);
    int at = (int)random_between(seed, 0, length - 1);
    int from = (int)random_between(seed, 0, length - 1);
    int dropped = (int)min64(random_between(seed, 0, 2), length - at);
    int added = (int)random_between(seed, 0, 2);
    return format(&cx, "%.*s%.*s%.*s", at, text, added, text + from, length - at - dropped,
                  text + at + dropped);
}

START_TEST(a_slip_is_compiled_or_refused_with_a_place)
{
    enum { SLIPS = 200 };
    uint64_t seed = (uint64_t)_i << 20;
    for (int i = 0; i < SLIPS; i++) {
        const char *text = with_slip(valid.at[_i].text, &seed);
        clconvrt_error error;
        clconv_compiler *compiler = compiler_with(i % 2 ? "target=cpu-avx2" : "target=generic-gpu");
        const void *report;
        size_t size;
        bool failed = clconv_load(compiler, "slip.seg", text, strlen(text), &error) ||
                      clconv_emit(compiler, CLCONV_EXPLAIN, &report, &size, &error);
        ck_assert_msg(!failed || !strncmp(error.message, "slip.seg", 8), "%s\n%s", error.message, text);
        clconv_destroy(compiler);
    }
}
END_TEST

/* ---- Sources too large to keep in a file ---- */

static const char *repeated(const char *pattern, int count)
{
    struct text text = {&cx};
    for (int i = 0; i < count; i++)
        text_printf(&text, pattern, i + 1, i, i);
    return text.bytes;
}

static const char *huge_source(int which)
{
    static const char frame[] = "%s def d0(a: f32) { a * a } %s fn f(x0: f32) -> (y) { %s let y = %sx0%s; }";
    switch (which) {
    case 0: return format(&cx, frame, "", "", "", repeated("(", 100000), repeated(")", 100000));
    case 1: return format(&cx, frame, "", "", "", repeated("-", 100000), "");
    case 2: return format(&cx, frame, "", "", "", "", repeated(" + x0", 100000));
    case 3: return format(&cx, frame, "", "", repeated("let x%d = x%d * x%d;", 100000), "", "");
    case 4:
        return format(&cx, frame, "", repeated("def d%d(a: f32) { d%d(a) + d%d(a + 1) }", 60), "", "d60(",
                      ")");
    case 5: return format(&cx, frame, "", repeated("def d%d(a: f32) { d%d(a) }", 5000), "", "d5000(", ")");
    case 6: return format(&cx, frame, "", "", repeated("let x%d = [x%d, x%d];", 40), "", "");
    default:
        return format(&cx, frame, "", "", "", format(&cx, "map(%s j < 1) {", repeated("k%d < 1, ", 70)), "}");
    }
}

START_TEST(a_huge_source_meets_a_limit)
{
    const char *text = huge_source(_i);
    clconvrt_error error;
    clconv_compiler *compiler = clconv_create();
    ck_assert_int_eq(clconv_load(compiler, "huge.seg", text, strlen(text), &error), CLCONVRT_UNSUPPORTED);
    ck_assert_msg(strstr(error.message, "over the limit of") && strstr(error.message, "huge.seg:1:"), "%s",
                  error.message);
    clconv_destroy(compiler);
}
END_TEST

void add_tests(TCase *tests)
{
    collect("tests/language/scalars.seg", "\n##", "\n##");
    collect("tests/language/forms.seg", "\n##", "\n##");
    collect("tests/language/loops.seg", "\n##", "\n##");
    collect("tests/language/refused.seg", "\n##", "\n##");
    collect("docs/language.md", "\n```seg", "\n```");
    tcase_add_loop_test(tests, gives_the_stated_results, 0, valid.count);
    tcase_add_loop_test(tests, is_refused_with_the_stated_message, 0, invalid.count);
    tcase_add_loop_test(tests, a_slip_is_compiled_or_refused_with_a_place, 0, valid.count);
    tcase_add_loop_test(tests, a_huge_source_meets_a_limit, 0, 8);
}
