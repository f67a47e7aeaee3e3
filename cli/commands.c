/* The commands. */
#include "cli/boxes/boxes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct bytes emit(const struct arguments *arguments, clconv_product product)
{
    const void *bytes;
    size_t size;
    clconvrt_error error;
    require(clconv_emit(arguments->compiler, product, &bytes, &size, &error), &error);
    return (struct bytes){(void *)bytes, size};
}

static clconv_product product_named(const char *name)
{
    static const char *const names[] = {[CLCONV_PLAN] = "plan",
                                        [CLCONV_OPENCL] = "opencl",
                                        [CLCONV_IR] = "ir",
                                        [CLCONV_LLVM] = "llvm",
                                        [CLCONV_ASSEMBLY] = "asm"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (names[i] && !strcmp(names[i], name))
            return (clconv_product)i;
    die(EXIT_USAGE, "cannot emit '%s': expected plan, c, object, opencl, asm, ir or llvm", name);
}

/* Fills in the header, and the C or the object. */
static void emit_pair(const struct arguments *arguments, const char *name, bool as_object,
                      struct output_file files[2])
{
    const char *header;
    const char *source = NULL;
    const void *object = NULL;
    size_t size = 0;
    clconvrt_error error;
    if (as_object)
        require_one_size(arguments, "--emit object");
    require(as_object ? clconv_emit_object(arguments->compiler, name, &header, &object, &size, &error)
                      : clconv_emit_c(arguments->compiler, name, &header, &source, &error),
            &error);
    files[0].parts[0] = (struct bytes){(char *)header, strlen(header)};
    files[1].parts[0] =
        source ? (struct bytes){(char *)source, strlen(source)} : (struct bytes){(void *)object, size};
}

/* `-o model` and `-o model.c` both write model.c and model.h; likewise with model.o. */
static void write_pair(const struct arguments *arguments, bool as_object)
{
    const char *out = arguments->output;
    const char *extension = as_object ? ".o" : ".c";
    if (!out || !strcmp(out, "-"))
        die(EXIT_USAGE, "--emit %s needs -o OUT, to write OUT%s and OUT.h", arguments->emit, extension);
    const char *dot = strrchr(out, '.');
    char *stem =
        string_printf("%.*s", (int)(dot && !strcmp(dot, extension) ? (size_t)(dot - out) : strlen(out)), out);
    const char *slash = strrchr(stem, '/');
    char *paths[] = {string_printf("%s.h", stem), string_printf("%s%s", stem, extension)};
    struct output_file files[] = {{paths[0]}, {paths[1]}};
    emit_pair(arguments, slash ? slash + 1 : stem, as_object, files);
    write_files(files, 2);
    free(paths[0]);
    free(paths[1]);
    free(stem);
}

int compile_command(const struct arguments *arguments)
{
    if (arguments->emit && (!strcmp(arguments->emit, "c") || !strcmp(arguments->emit, "object"))) {
        write_pair(arguments, strcmp(arguments->emit, "c") != 0);
        return EXIT_SUCCESS;
    }
    clconv_product product = product_named(arguments->emit ? arguments->emit : "plan");
    if (!arguments->output && !arguments->emit && arguments->dump)
        return EXIT_SUCCESS;
    if (!arguments->output && product == CLCONV_PLAN)
        die(EXIT_USAGE, "compile needs -o OUT");
    if (product != CLCONV_PLAN)
        require_one_size(arguments, "this --emit");
    struct output_file file = {arguments->output, {emit(arguments, product)}};
    if (file.path && strcmp(file.path, "-") != 0)
        write_files(&file, 1);
    else
        fwrite(file.parts[0].data, 1, file.parts[0].size, stdout);
    return EXIT_SUCCESS;
}

static void require_inputs(const clconv_signature *signature)
{
    for (int i = 0; i < signature->input_count; i++)
        if (!signature->inputs[i].data)
            die(EXIT_USAGE, "input '%s' has no value: add --input %s=FILE", signature->inputs[i].tensor.name,
                signature->inputs[i].tensor.name);
}

static void require_results(const struct arguments *arguments)
{
    const char *folder = arguments->settings.output_dir;
    bool shows_first = arguments->top || arguments->picture.output;
    if (folder ? !*folder : !shows_first && !arguments->labels && !arguments->boxes)
        die(EXIT_USAGE, "run needs --output-dir DIR, --top N, --labels FILE, --picture FILE or --boxes FILE");
    if (arguments->boxes && shows_first)
        die(EXIT_USAGE, "--boxes cannot go with --top or --picture");
}

int run_command(const struct arguments *arguments)
{
    const clconv_signature *signature = clconv_describe(arguments->compiler);
    const clconvrt_tensor *first = signature->outputs;
    struct output_file picture = {arguments->boxes ? arguments->boxes : arguments->picture.output};
    bool ranks = (arguments->top || arguments->labels) && !arguments->boxes;
    require_results(arguments);
    require_inputs(signature);
    struct classes classes = ranks ? prepare_classes(arguments, first) : (struct classes){0};
    struct drawing drawing =
        arguments->picture.output ? prepare_drawing(arguments, first) : (struct drawing){0};
    struct detection detection = arguments->boxes ? prepare_detection(arguments) : (struct detection){0};

    void **outputs = compute_outputs(arguments, false);
    if (picture.path)
        picture.parts[0] = arguments->boxes ? draw_detection(&detection, arguments, outputs)
                                            : draw(drawing, first, outputs[0]);
    if (arguments->settings.output_dir)
        write_outputs(&arguments->settings, signature->outputs, signature->output_count, outputs,
                      picture.path ? &picture : NULL);
    else if (picture.path)
        write_files(&picture, 1);
    if (ranks)
        print_classes(classes, first->type, outputs[0], arguments->settings.json);
    if (arguments->boxes)
        print_detection(detection, arguments->settings.json);
    free(picture.parts[0].data);
    free_values(outputs, signature->output_count);
    return EXIT_SUCCESS;
}

int explain_command(const struct arguments *arguments)
{
    bool as_json = arguments->settings.json;
    struct bytes text = emit(arguments, as_json ? CLCONV_EXPLAIN_JSON : CLCONV_EXPLAIN);
    fwrite(text.data, 1, text.size - (as_json ? strlen("\n}\n") : 0), stdout);
    if (as_json)
        close_report_json(&arguments->settings, clconv_describe(arguments->compiler)->size_name);
    return EXIT_SUCCESS;
}

static void print_device(const char *selector)
{
    clconvrt_error error;
    clconvrt_device *device;
    if (clconvrt_device_open(selector, &device, &error)) {
        printf("%s: %s\n", selector, error.message);
        return;
    }
    const clconvrt_device_info *info = clconvrt_device_describe(device);
    printf("%s: %s\n   platform %s, driver %s, %d compute units\n   target %s\n", selector, info->name,
           info->platform, info->driver, info->compute_units, clconv_target_of(info));
    clconvrt_device_close(device);
}

int devices_command(const struct arguments *arguments)
{
    (void)arguments;
    clconvrt_error error;
    int count;
    require(clconvrt_device_count(&count, &error), &error);
    for (int i = 0; i < count; i++) {
        char *index = string_printf("%d", i);
        print_device(index);
        free(index);
    }
    print_device(CLCONVRT_NATIVE);
    puts("reference: plain loops through LLVM");
    return EXIT_SUCCESS;
}
