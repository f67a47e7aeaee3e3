/* clconv-run runs or times a plan, with only the runtime. */
#include "cli/run/inputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "usage: clconv-run PLAN --input FILE... --output-dir DIR    write output_0.npy, output_1.npy, ...\n"
    "       clconv-run PLAN [--json]                            time it\n"
    "\n"
    "Options:\n"
    "  --input [NAME=]FILE   a .npy value for an input; without names, in order.\n"
    "                        Timing makes up the values that are not given\n"
    "  --device TEXT         an index, or part of a name\n"
    "  --json                time the plan, and print one JSON object\n"
    "  --kernels             time the plan, and each launch\n"
    "  --prepare NAME,...    leave out the launches that depend on one such input alone\n"
    "  --no-cache            neither use nor keep built programs under XDG_CACHE_HOME\n"
    "  --help, --version\n"
    "\n"
    "Exit status: 0 done, 2 bad usage or input, 3 unsupported or over a limit, 4 device failure.\n";

enum { SHOW_VERSION = FIRST_OWN_OPTION };

struct request {
    struct settings settings;
    const char *plan;
    const char **inputs; /* each is [NAME=]FILE */
    int input_count;
};

/* The first plain word is the plan. Words that follow an `--input` and its file are more inputs. */
static void take_word(struct request *request, const char *word, bool after_input)
{
    if (!request->plan)
        request->plan = word;
    else if (after_input)
        request->inputs[request->input_count++] = word;
    else
        die(EXIT_USAGE, "unexpected '%s' after the plan '%s'", word, request->plan);
}

static struct request parse_request(int argc, char **argv)
{
    static const struct option options[] = {
        COMMON_OPTIONS, {"version", no_argument, NULL, SHOW_VERSION}, {0}};
    struct request request = {.inputs = allocate((size_t)argc, sizeof *request.inputs)};
    for (int option, previous = 0; (option = getopt_long(argc, argv, "-:h", options, NULL)) != -1;) {
        take_setting(&request.settings, option, argv);
        if (option == 'h' || option == SHOW_VERSION) {
            fputs(option == 'h' ? help : "clconv-run " PACKAGE_VERSION "\n", stdout);
            exit(finish(EXIT_SUCCESS));
        }
        if (option == INPUT)
            request.inputs[request.input_count++] = optarg;
        if (option == PLAIN_WORD)
            take_word(&request, optarg, previous == INPUT);
        else
            previous = option;
    }
    while (optind < argc)
        take_word(&request, argv[optind++], false);
    if (!request.plan)
        die(EXIT_USAGE, "no plan; see clconv-run --help");
    if (request.settings.output_dir && !*request.settings.output_dir)
        die(EXIT_USAGE, "--output-dir needs the name of a folder");
    return request;
}

static int next_free_input(const clconvrt_plan_info *info, void **values, const char *path)
{
    for (int i = 0; i < info->input_count; i++)
        if (!values[i])
            return i;
    die(EXIT_USAGE, "no input is left for %s: the plan takes %d", path, info->input_count);
}

static void read_files(const struct request *request, const clconvrt_plan_info *info, void **values,
                       bool named)
{
    for (int i = 0; i < request->input_count; i++) {
        char *name;
        const char *path = split_input(request->inputs[i], &name);
        if (named == (name != NULL)) {
            int index = name ? find_input(info, name, strlen(name)) : next_free_input(info, values, path);
            if (values[index])
                die(EXIT_USAGE, "input '%s' is given twice", info->inputs[index].name);
            values[index] = read_input_file(path, &info->inputs[index]);
        }
        free(name);
    }
}

static void **gather_inputs(const struct request *request, const clconvrt_plan_info *info)
{
    void **values = allocate((size_t)info->input_count, sizeof *values);
    read_files(request, info, values, true);
    read_files(request, info, values, false);
    for (int i = 0; i < info->input_count; i++) {
        const char *name = info->inputs[i].name;
        if (!values[i] && request->settings.output_dir)
            die(EXIT_USAGE, "input '%s' has no value: add --input %s=FILE", name, name);
        if (!values[i])
            values[i] = made_up_values(&info->inputs[i]);
    }
    return values;
}

int main(int argc, char **argv)
{
    set_driver_defaults();
    struct request request = parse_request(argc, argv);
    const struct settings *settings = &request.settings;
    struct bytes file = read_file(request.plan);
    clconvrt_plan *plan;
    clconvrt_error error;
    require(clconvrt_plan_borrow(file.data, file.size, &plan, &error), &error);
    const clconvrt_plan_info *info = clconvrt_plan_describe(plan);
    void **inputs = gather_inputs(&request, info);

    struct session session = open_session(plan, settings);
    for (int i = 0; i < info->input_count; i++)
        require(clconvrt_write_input(session.instance, i, inputs[i], clconvrt_tensor_bytes(&info->inputs[i]),
                                     &error),
                &error);
    free_values(inputs, info->input_count);
    if (settings->output_dir) {
        void **outputs = run_once(session);
        write_outputs(settings->output_dir, info->outputs, info->output_count, outputs, NULL);
        free_values(outputs, info->output_count);
    }
    if (!settings->output_dir || settings->json || settings->time_launches)
        report_timing(session, settings);
    close_session(session);
    free(file.data);
    free(request.inputs);
    return finish(EXIT_SUCCESS);
}
