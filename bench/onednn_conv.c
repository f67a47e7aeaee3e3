/* oneDNN's side of a race: times one convolution in turns.
 *
 * usage: onednn-conv KIND BATCH INPUTS OUTPUTS GROUPS {SIZE KERNEL STRIDE DILATION PAD}...
 *
 * Tensors are channels last, and oneDNN picks the layout of the weights. */
#include "bench/turns.h"

#include <dnnl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { QUEUED_RUNS = 10, FIXED_ARGUMENTS = 6, PER_AXIS = 5 };

enum kind { FORWARD, INT8, TRANSPOSED, DATA_GRADIENT, WEIGHT_GRADIENT };
static const char *const kind_names[] = {"forward", "int8", "transposed", "data-gradient", "weight-gradient"};

struct layer {
    enum kind kind;
    dnnl_memory_desc_t source, weights, bias, result;
    dnnl_dims_t strides, gaps, pads;
};

struct job {
    dnnl_primitive_t primitive;
    dnnl_stream_t stream;
    dnnl_exec_arg_t arguments[12];
    int argument_count;
};

#define REQUIRE(call) require(call, #call)

static void require(dnnl_status_t status, const char *call)
{
    if (status != dnnl_success) {
        fprintf(stderr, "onednn-conv: status %d from %s\n", (int)status, call);
        exit(EXIT_FAILURE);
    }
}

static int64_t number(const char *text)
{
    return strtoll(text, NULL, 10);
}

static struct layer read_layer(enum kind kind, int axes, char **words)
{
    static const dnnl_format_tag_t channels_last[] = {dnnl_nwc, dnnl_nhwc, dnnl_ndhwc};
    struct layer layer = {kind};
    int64_t groups = number(words[3]);
    int grouped = groups > 1;
    dnnl_dims_t source = {number(words[0]), number(words[1])};
    dnnl_dims_t result = {source[0], number(words[2])};
    int64_t weights[1 + DNNL_MAX_NDIMS] = {groups, result[1] / groups, source[1] / groups};
    for (int d = 0; d < axes; d++) {
        char **axis = words + 4 + (ptrdiff_t)PER_AXIS * d;
        source[2 + d] = number(axis[0]);
        weights[3 + d] = number(axis[1]);
        layer.strides[d] = number(axis[2]);
        layer.gaps[d] = number(axis[3]) - 1;
        layer.pads[d] = number(axis[4]);
        int64_t shrink = (weights[3 + d] - 1) * number(axis[3]) + 1 - 2 * layer.pads[d];
        result[2 + d] = kind == TRANSPOSED ? (source[2 + d] - 1) * layer.strides[d] + shrink
                                           : (source[2 + d] - shrink) / layer.strides[d] + 1;
    }
    bool int8 = kind == INT8;
    dnnl_format_tag_t tag = channels_last[axes - 1];
    REQUIRE(dnnl_memory_desc_init_by_tag(&layer.source, 2 + axes, source, int8 ? dnnl_u8 : dnnl_f32, tag));
    REQUIRE(dnnl_memory_desc_init_by_tag(&layer.result, 2 + axes, result, int8 ? dnnl_u8 : dnnl_f32, tag));
    REQUIRE(dnnl_memory_desc_init_by_tag(&layer.weights, 2 + axes + grouped, weights + !grouped,
                                         int8 ? dnnl_s8 : dnnl_f32, dnnl_format_tag_any));
    REQUIRE(dnnl_memory_desc_init_by_tag(&layer.bias, 1, (dnnl_dims_t){result[1]}, int8 ? dnnl_s32 : dnnl_f32,
                                         dnnl_x));
    return layer;
}

/* Bias and ReLU, or for int8 a scale for each channel. */
static dnnl_primitive_attr_t epilogue_of(const struct layer *layer)
{
    dnnl_primitive_attr_t attributes;
    REQUIRE(dnnl_primitive_attr_create(&attributes));
    if (layer->kind == INT8) {
        int64_t channels = layer->result.dims[1];
        float *scales = calloc((size_t)channels, sizeof *scales);
        for (int64_t k = 0; scales && k < channels; k++)
            scales[k] = 0.001F;
        REQUIRE(dnnl_primitive_attr_set_output_scales(attributes, channels, 1 << 1, scales));
        free(scales);
    } else {
        dnnl_post_ops_t relu;
        REQUIRE(dnnl_post_ops_create(&relu));
        REQUIRE(dnnl_post_ops_append_eltwise(relu, 1, dnnl_eltwise_relu, 0, 0));
        REQUIRE(dnnl_primitive_attr_set_post_ops(attributes, relu));
    }
    return attributes;
}

static dnnl_primitive_desc_t describe(const struct layer *l, dnnl_engine_t engine)
{
    bool gradient = l->kind == DATA_GRADIENT || l->kind == WEIGHT_GRADIENT;
    dnnl_convolution_desc_t operation;
    dnnl_primitive_desc_t forward;
    if (l->kind == TRANSPOSED)
        REQUIRE(dnnl_dilated_deconvolution_forward_desc_init(
            &operation, dnnl_forward_inference, dnnl_deconvolution_direct, &l->source, &l->weights, &l->bias,
            &l->result, l->strides, l->gaps, l->pads, l->pads));
    else
        REQUIRE(dnnl_dilated_convolution_forward_desc_init(
            &operation, gradient ? dnnl_forward_training : dnnl_forward_inference, dnnl_convolution_direct,
            &l->source, &l->weights, gradient ? NULL : &l->bias, &l->result, l->strides, l->gaps, l->pads,
            l->pads));
    REQUIRE(dnnl_primitive_desc_create(&forward, &operation, gradient ? NULL : epilogue_of(l), engine, NULL));
    if (!gradient)
        return forward;
    if (l->kind == DATA_GRADIENT)
        REQUIRE(dnnl_dilated_convolution_backward_data_desc_init(&operation, dnnl_convolution_direct,
                                                                 &l->source, &l->weights, &l->result,
                                                                 l->strides, l->gaps, l->pads, l->pads));
    else
        REQUIRE(dnnl_dilated_convolution_backward_weights_desc_init(&operation, dnnl_convolution_direct,
                                                                    &l->source, &l->weights, NULL, &l->result,
                                                                    l->strides, l->gaps, l->pads, l->pads));
    dnnl_primitive_desc_t backward;
    REQUIRE(dnnl_primitive_desc_create(&backward, &operation, NULL, engine, forward));
    return backward;
}

static void add_argument(struct job *job, const_dnnl_primitive_desc_t description, dnnl_engine_t engine,
                         int role)
{
    const dnnl_memory_desc_t *layout =
        dnnl_primitive_desc_query_md(description, dnnl_query_exec_arg_md, role);
    if (!layout || !layout->ndims)
        return;
    dnnl_memory_t memory;
    void *data;
    REQUIRE(dnnl_memory_create(&memory, layout, engine, DNNL_MEMORY_ALLOCATE));
    REQUIRE(dnnl_memory_get_data_handle(memory, &data));
    for (size_t i = 0; i < dnnl_memory_desc_get_size(layout) / sizeof(float); i++)
        ((float *)data)[i] = (float)(i * 7919 % 2001) / 1000 - 1;
    job->arguments[job->argument_count++] = (dnnl_exec_arg_t){role, memory};
}

static void run(void *data)
{
    const struct job *job = data;
    for (int i = 0; i < QUEUED_RUNS; i++)
        REQUIRE(dnnl_primitive_execute(job->primitive, job->stream, job->argument_count, job->arguments));
    REQUIRE(dnnl_stream_wait(job->stream));
}

int main(int argc, char **argv)
{
    static const int roles[] = {DNNL_ARG_SRC,      DNNL_ARG_WEIGHTS,  DNNL_ARG_BIAS,        DNNL_ARG_DST,
                                DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_WEIGHTS};
    int axes = (argc - FIXED_ARGUMENTS) / PER_AXIS;
    enum kind kind = FORWARD;
    while (axes >= 1 && kind <= WEIGHT_GRADIENT && strcmp(argv[1], kind_names[kind]) != 0)
        kind++;
    if (axes < 1 || axes > 3 || kind > WEIGHT_GRADIENT) {
        fputs("usage: onednn-conv KIND BATCH INPUTS OUTPUTS GROUPS {SIZE KERNEL STRIDE DILATION PAD}...\n",
              stderr);
        return EXIT_FAILURE;
    }
    dnnl_engine_t engine;
    REQUIRE(dnnl_engine_create(&engine, dnnl_cpu, 0));
    struct layer layer = read_layer(kind, axes, argv + 2);
    dnnl_primitive_desc_t description = describe(&layer, engine);
    struct job job = {NULL};
    const char *implementation;
    REQUIRE(dnnl_primitive_desc_query(description, dnnl_query_impl_info_str, 0, &implementation));
    REQUIRE(dnnl_primitive_create(&job.primitive, description));
    REQUIRE(dnnl_stream_create(&job.stream, engine, dnnl_stream_default_flags));
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++)
        add_argument(&job, description, engine, roles[i]);
    printf("{\"implementation\": \"%s\"}\n", implementation);
    take_turns(run, &job, QUEUED_RUNS);
    return EXIT_SUCCESS;
}
