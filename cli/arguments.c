#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "usage: clconvc COMMAND [SOURCE] [OPTIONS]\n"
    "\n"
    "SOURCE is a .seg program, or an .onnx or .tflite model; run, bench and --emit c also take a plan.\n"
    "\n"
    "Commands:\n"
    "  compile SOURCE -o OUT    write a plan, or what --emit asks for; '-o -' prints it\n"
    "  run SOURCE --input FILE... --output-dir DIR\n"
    "                           write output_0.npy, output_1.npy, ...\n"
    "  check SOURCE             compare the device with the LLVM reference\n"
    "  bench SOURCE [--json]    time it\n"
    "  explain SOURCE [--json]  show each kernel's algorithm, schedule and memory\n"
    "  tune SOURCE --tuning FILE\n"
    "                           search for faster schedules, and add them to the file\n"
    "  merge FILE... -o OUT     join tuning files\n"
    "  report                   check and time a set of layers, for a bug report\n"
    "  devices                  list the devices, and the target that each gets\n"
    "\n"
    "Options:\n"
    "  --input [NAME=]FILE      a .npy, .pb, PNG or JPEG file; without names, in order.\n"
    "                           check and bench fill the others with seeded values\n"
    "  -D NAME=VALUE            set a size, or a model's named dimension. Several values,\n"
    "                           as in W=160,320, make one plan that picks by its input\n"
    "  --named-outputs          run: name the files after the outputs\n"
    "  --follow-links           let a model's external data lie behind symbolic links\n"
    "  --then FILE              let this .seg function follow the source, and take its outputs\n"
    "  --entry FN               pick a function; the default is the last\n"
    "  --target NAME            host (the default: ask the device), or a profile such as\n"
    "                           cpu-avx2 or mali-g610, which needs no device\n"
    "  --device TEXT            an index, part of a name, 'native' for the CPU without a driver,\n"
    "                           or 'reference' for plain loops\n"
    "  --threads N              of native code; the default is the cores that it may use\n"
    "  --output TENSOR          compute this tensor in place of the outputs; may be repeated\n"
    "  --true-shapes            add the shape of each output whose length depends on the data\n"
    "  --gradient NAME,...      compute these parameters' gradients. A gradient for each float\n"
    "                           output follows the inputs\n"
    "  --algorithm NAME         auto, direct, spatial-pack, im2col, im2col-tiled, implicit-gemm,\n"
    "                           winograd, winograd-2 or winograd-4; used wherever it is legal.\n"
    "                           no-winograd is auto without Winograd\n"
    "  --atomics NAME           auto, prim, cas or lock; used wherever it is legal\n"
    "  --max-groups N           cap the physical groups of each launch\n"
    "  --group-size N           set the work-items in a group\n"
    "  --max-memory BYTES       cap the arena; K, M and G are powers of 1024\n"
    "  --precision NAME         f32; f16 runs an f32 model in half precision, and f16-fast its long sums "
    "too\n"
    "  --requantise NAME        exact; or float, which is within 1 of it for each layer\n"
    "  --keep-f32 LAYER         leave this layer out of half precision; may be repeated\n"
    "  --overflow watch|ignore  warn of a layer that overflows a half; run watches by default\n"
    "  --tuning FILE            use the schedules in this file\n"
    "  --budget SECONDS         tune: stop after this long\n"
    "  --shard I/N              tune: search only the I-th of N parts\n"
    "  --calibrate              tune: measure the device first, to correct the model; needs no SOURCE\n"
    "  --html FILE              bench: write the profile as a page\n"
    "  --emit KIND              plan, c (OUT.c and OUT.h), object (OUT.o and OUT.h, native code\n"
    "                           that needs no library), opencl, asm, ir or llvm\n"
    "  --dump-after PASS        print the IR after a pass\n"
    "  --prepare NAME,...       bench: leave out the launches that depend on one such input alone\n"
    "  --kernels                bench: also time each launch\n"
    "  --no-cache               neither use nor keep built programs under XDG_CACHE_HOME\n"
    "  --help, --version\n"
    "\n"
    "Pictures:\n"
    "  --mean N[,N,N]           an input's value is (pixel - mean) * scale. The defaults give\n"
    "  --scale N[,N,N]          0..1 to floats, and the whole range to bytes; N may be 1/58.4\n"
    "  --size WIDTHxHEIGHT      the size for a model that leaves it open\n"
    "  --crop                   fit the size by cutting off two edges, not by stretching\n"
    "  --bgr                    the source has blue first\n"
    "  --top N                  run: print the N highest scores of the first output\n"
    "  --labels FILE            run: and their names, from a file with one on each line\n"
    "  --picture FILE           run: write the first output as a PNG file\n"
    "  --range BLACK,WHITE      the values that --picture draws as black and white\n"
    "  --boxes FILE             run: print a detector's boxes, and draw them into a PNG file\n"
    "  --min-score N            leave out the boxes under this score; the default is 0.25\n"
    "  --head KIND              decode and suppress a raw head: yolov5, yolov8, none, or auto,\n"
    "                           which is the default with --boxes\n"
    "\n"
    "Exit status: 0 done, 1 check found a difference, 2 bad usage or input,\n"
    "3 unsupported or over a limit, 4 device failure.\n";

void show_help(void)
{
    fputs(help, stdout);
    exit(finish(EXIT_SUCCESS));
}

/* COMPILER_OPTION is any that the library takes under the same name. */
enum {
    EMIT = FIRST_OWN_OPTION,
    DUMP_AFTER,
    TUNING,
    BUDGET,
    SHARD,
    CALIBRATE,
    HTML,
    SIZE,
    CROP,
    MEAN,
    SCALE,
    BGR,
    TOP,
    LABELS,
    PICTURE,
    RANGE,
    BOXES,
    MIN_SCORE,
    HEAD,
    THEN,
    COMPILER_SWITCH,
    COMPILER_OPTION
};

static const struct option options[] = {
    COMMON_OPTIONS,
    {"emit", required_argument, NULL, EMIT},
    {"dump-after", required_argument, NULL, DUMP_AFTER},
    {"tuning", required_argument, NULL, TUNING},
    {"budget", required_argument, NULL, BUDGET},
    {"shard", required_argument, NULL, SHARD},
    {"calibrate", no_argument, NULL, CALIBRATE},
    {"html", required_argument, NULL, HTML},
    {"size", required_argument, NULL, SIZE},
    {"crop", no_argument, NULL, CROP},
    {"mean", required_argument, NULL, MEAN},
    {"scale", required_argument, NULL, SCALE},
    {"bgr", no_argument, NULL, BGR},
    {"top", required_argument, NULL, TOP},
    {"labels", required_argument, NULL, LABELS},
    {"picture", required_argument, NULL, PICTURE},
    {"range", required_argument, NULL, RANGE},
    {"boxes", required_argument, NULL, BOXES},
    {"min-score", required_argument, NULL, MIN_SCORE},
    {"head", required_argument, NULL, HEAD},
    {"then", required_argument, NULL, THEN},
    {"follow-links", no_argument, NULL, COMPILER_SWITCH},
    {"true-shapes", no_argument, NULL, COMPILER_SWITCH},
    {"precision", required_argument, NULL, COMPILER_OPTION},
    {"requantise", required_argument, NULL, COMPILER_OPTION},
    {"keep-f32", required_argument, NULL, COMPILER_OPTION},
    {"overflow", required_argument, NULL, COMPILER_OPTION},
    {"target", required_argument, NULL, COMPILER_OPTION},
    {"entry", required_argument, NULL, COMPILER_OPTION},
    {"algorithm", required_argument, NULL, COMPILER_OPTION},
    {"atomics", required_argument, NULL, COMPILER_OPTION},
    {"max-groups", required_argument, NULL, COMPILER_OPTION},
    {"group-size", required_argument, NULL, COMPILER_OPTION},
    {"max-memory", required_argument, NULL, COMPILER_OPTION},
    {"output", required_argument, NULL, COMPILER_OPTION},
    {"gradient", required_argument, NULL, COMPILER_OPTION},
    {NULL, 0, NULL, 0},
};

/* Returns how many, or 0 if the text is not integers with commas between. */
static int read_integers(const char *text, int64_t *values)
{
    for (int count = 0;;) {
        char *end;
        errno = 0;
        values[count++] = strtoll(text, &end, 10);
        if (end == text || errno || *end != ',')
            return end == text || errno || *end ? 0 : count;
        text = end + 1;
    }
}

static void define(clconv_compiler *compiler, const char *text)
{
    const char *equals = strrchr(text, '=');
    int64_t *values = allocate(strlen(text), sizeof *values);
    int count = equals && equals != text ? read_integers(equals + 1, values) : 0;
    if (!count)
        die(EXIT_USAGE, "expected -D NAME=INTEGER, or several with commas between, found '%s'", text);
    char *name = string_printf("%.*s", (int)(equals - text), text);
    clconvrt_error error;
    require(clconv_define_list(compiler, name, values, count, &error), &error);
    free(name);
    free(values);
}

static void set_sequel(clconv_compiler *compiler, const char *path)
{
    struct bytes file = read_file(path);
    clconvrt_error error;
    require(clconv_set_sequel(compiler, path, file.data, file.size, &error), &error);
    free(file.data);
}

static void take_option(struct arguments *arguments, int option, const char *name)
{
    const char *value = optarg;
    clconvrt_error error;
    switch (option) {
    case 'h': show_help();
    case 'o': arguments->output = optarg; return;
    case 'D': define(arguments->compiler, optarg); return;
    case EMIT: arguments->emit = optarg; return;
    case TUNING: arguments->tuning = optarg; return;
    case BUDGET: arguments->budget = optarg; return;
    case SHARD: arguments->shard = optarg; return;
    case CALIBRATE: arguments->calibrates = true; return;
    case HTML: arguments->html = optarg; return;
    case SIZE: arguments->picture.size = optarg; return;
    case CROP: arguments->picture.crop = true; return;
    case MEAN: arguments->picture.mean = optarg; return;
    case SCALE: arguments->picture.scale = optarg; return;
    case BGR: arguments->picture.bgr = true; return;
    case PICTURE: arguments->picture.output = optarg; return;
    case RANGE: arguments->picture.range = optarg; return;
    case TOP: arguments->top = optarg; return;
    case LABELS: arguments->labels = optarg; return;
    case BOXES: arguments->boxes = optarg; return;
    case MIN_SCORE: arguments->least_score = optarg; return;
    case THEN: set_sequel(arguments->compiler, optarg); return;
    case COMPILER_SWITCH: value = "yes"; break;
    case HEAD: arguments->has_head = true; break;
    case DUMP_AFTER: arguments->dump = true; break;
    case DEVICE:
    case THREADS:
    case COMPILER_OPTION: break;
    default: return;
    }
    require(clconv_set_option(arguments->compiler, name, value, &error), &error);
}

static void take_source(struct arguments *arguments, const char *word)
{
    if (arguments->source)
        die(EXIT_USAGE, "unexpected '%s' after the source '%s'", word, arguments->source);
    arguments->source = word;
}

void pass_on_warning(void *count, const char *message)
{
    print_warning("%s", message);
    if (count)
        ++*(int *)count;
}

clconv_compiler *new_compiler(void)
{
    clconv_compiler *compiler = clconv_create();
    if (!compiler)
        die(EXIT_UNSUPPORTED, "out of memory");
    clconv_set_warning(compiler, pass_on_warning, NULL);
    return compiler;
}

void use_cache(const struct arguments *arguments)
{
    char *folder = cache_folder(&arguments->settings);
    clconvrt_error error;
    if (folder)
        require(clconv_set_option(arguments->compiler, "cache-folder", folder, &error), &error);
    free(folder);
}

/* The first plain word is the source. Words that follow an `--input` and its file are more inputs. */
struct arguments parse_arguments(int argc, char **argv)
{
    struct arguments arguments = {new_compiler()};
    const char **inputs = allocate((size_t)argc, sizeof *inputs);
    clconvrt_error error;
    if (!strcmp(argv[0], "run"))
        require(clconv_set_option(arguments.compiler, "overflow", "watch", &error), &error);
    int input_count = 0;
    int index = 0;
    int previous = 0;
    for (int option; (option = getopt_long(argc, argv, "-:ho:D:", options, &index)) != -1;) {
        take_setting(&arguments.settings, option, argv);
        if (option == INPUT || (option == PLAIN_WORD && previous == INPUT && arguments.source))
            inputs[input_count++] = optarg;
        else if (option == PLAIN_WORD)
            take_source(&arguments, optarg);
        else
            take_option(&arguments, option, options[index].name);
        previous = option == PLAIN_WORD ? previous : option;
    }
    while (optind < argc)
        take_source(&arguments, argv[optind++]);
    if (arguments.picture.range && !arguments.picture.output)
        die(EXIT_USAGE, "--range needs --picture FILE");
    if (arguments.least_score && !arguments.boxes)
        die(EXIT_USAGE, "--min-score needs --boxes FILE");
    if (arguments.settings.names_outputs && !arguments.settings.output_dir)
        die(EXIT_USAGE, "--named-outputs needs --output-dir DIR");
    if (arguments.boxes && !arguments.has_head)
        require(clconv_set_option(arguments.compiler, "head", "auto", &error), &error);
    if (arguments.emit && (!strcmp(arguments.emit, "object") || !strcmp(arguments.emit, "asm")) &&
        !arguments.settings.device)
        require(clconv_set_option(arguments.compiler, "device", CLCONVRT_NATIVE, &error), &error);
    /* Last, since the options for a picture may follow it. */
    bind_inputs(&arguments, inputs, input_count);
    free(inputs);
    return arguments;
}
