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
    "  --named-outputs       name the files after the outputs\n"
    "  --device TEXT         an index, or part of a name. A native plan needs none\n"
    "  --threads N           for a native plan; the default is the cores that it may use\n"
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
    if (request.settings.names_outputs && !request.settings.output_dir)
        die(EXIT_USAGE, "--named-outputs needs --output-dir DIR");
    return request;
}

static int next_free_input(const clconvrt_plan_info *info, const struct input_file *files, const char *path)
{
    for (int i = 0; i < info->input_count; i++)
        if (!files[i].path)
            return i;
    die(EXIT_USAGE, "no input is left for %s: the plan takes %d", path, info->input_count);
}

static void read_files(const struct request *request, const clconvrt_plan_info *info,
                       struct input_file *files, bool named)
{
    for (int i = 0; i < request->input_count; i++) {
        char *name;
        const char *path = split_input(request->inputs[i], &name);
        if (named == (name != NULL)) {
            int index = name ? find_input(info, name, strlen(name)) : next_free_input(info, files, path);
            if (files[index].path)
                die(EXIT_USAGE, "input '%s' is given twice", info->inputs[index].name);
            files[index] = read_input_file(path);
        }
        free(name);
    }
}

static struct input_file *gather_files(const struct request *request, const clconvrt_plan_info *info)
{
    struct input_file *files = allocate((size_t)info->input_count, sizeof *files);
    read_files(request, info, files, true);
    read_files(request, info, files, false);
    return files;
}

static int size_for(const clconvrt_plan *plan, const struct input_file *files)
{
    const clconvrt_plan_info *info = clconvrt_plan_describe(plan);
    clconvrt_tensor *shapes = allocate((size_t)info->input_count, sizeof *shapes);
    for (int i = 0; i < info->input_count; i++)
        shapes[i] = files[i].path ? files[i].shape : (clconvrt_tensor){.rank = -1};
    int size = 0;
    clconvrt_error error;
    clconvrt_status status =
        info->size_count > 1 ? clconvrt_plan_find_size(plan, shapes, &size, &error) : CLCONVRT_OK;
    free(shapes);
    require(status, &error);
    return size;
}

static void **gather_values(const struct request *request, const clconvrt_plan_info *info,
                            const struct input_file *files)
{
    void **values = allocate((size_t)info->input_count, sizeof *values);
    for (int i = 0; i < info->input_count; i++)
        values[i] = files[i].path ? values_in(&files[i], &info->inputs[i]) : made_up_values(&info->inputs[i]);
    for (int i = 0; i < info->input_count; i++)
        if (!files[i].path && request->settings.output_dir)
            die(EXIT_USAGE, "input '%s' has no value: add --input %s=FILE", info->inputs[i].name,
                info->inputs[i].name);
    return values;
}

/* Takes over `inputs`. */
static void run_size(const struct settings *settings, struct session session, void **inputs)
{
    const clconvrt_plan_info *info = session.info;
    clconvrt_error error;
    for (int i = 0; i < info->input_count; i++)
        require(clconvrt_write_input(session.instance, i, inputs[i], clconvrt_tensor_bytes(&info->inputs[i]),
                                     &error),
                &error);
    free_values(inputs, info->input_count);
    if (settings->output_dir) {
        void **outputs = run_once(session);
        write_outputs(settings, info->outputs, info->output_count, outputs, NULL);
        free_values(outputs, info->output_count);
    }
    if (!settings->output_dir || settings->json || settings->time_launches) {
        announce_size(settings, info->size_name);
        report_timing(session, settings);
    }
}

/* Without inputs to pick one, every size is timed. */
static void time_other_sizes(struct request *request, struct session session, const struct input_file *files)
{
    for (int size = 1; size < request->settings.turn.count; size++) {
        clconvrt_error error;
        require(clconvrt_select_size(session.instance, size, &error), &error);
        session.info = clconvrt_plan_describe(clconvrt_plan_at_size(session.plan, size));
        request->settings.turn.position = size;
        run_size(&request->settings, session, gather_values(request, session.info, files));
    }
}

int main(int argc, char **argv)
{
    set_driver_defaults();
    struct request request = parse_request(argc, argv);
    struct settings *settings = &request.settings;
    struct bytes file = read_file(request.plan);
    clconvrt_plan *plan;
    clconvrt_error error;
    require(clconvrt_plan_borrow(file.data, file.size, &plan, &error), &error);
    struct input_file *files = gather_files(&request, clconvrt_plan_describe(plan));
    int size = size_for(plan, files);
    const clconvrt_plan_info *info = clconvrt_plan_describe(clconvrt_plan_at_size(plan, size));
    void **inputs = gather_values(&request, info, files);

    settings->turn.count = request.input_count || settings->output_dir ? 1 : info->size_count;
    struct session session = open_session(plan, size, settings);
    run_size(settings, session, inputs);
    time_other_sizes(&request, session, files);
    for (int i = 0; i < info->input_count; i++)
        free_input_file(files[i]);
    free(files);
    close_session(session);
    free(file.data);
    free(request.inputs);
    return finish(EXIT_SUCCESS);
}
