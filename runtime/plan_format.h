/* The plan file, shared by its writer and its reader. All numbers are little-endian.
 *
 *   header | tensors (inputs, then outputs) | launches | arguments | strings | padding | constants
 *
 * A string is the offset of its first byte among the strings, and ends with a zero.
 *
 * That is format 1. Format 2 holds several sizes, which share the constants:
 *
 *   directory | entries | for each size, all from its header to its padding | constants
 *
 * The `size` in each header reaches to the end of the file, and only the directory has a checksum.
 *
 * In either format, a plan that needs the extension PLAN_NATIVE_CODE holds machine code; see `plan_image`. */
#ifndef RUNTIME_PLAN_FORMAT_H
#define RUNTIME_PLAN_FORMAT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The line ends and the high bit show up a transfer in text mode. */
#define PLAN_MAGIC \
    "\x89"         \
    "CLCV\r\n\x1a"

/* The macro that a plan's OpenCL C sees if the device rounds f32 quotients and square roots correctly. */
#define PLAN_ROUNDS_CORRECTLY "ROUNDS_CORRECTLY"
/* The macro that holds the most blocks of one image. It is 0 on a device without images, and
 * not defined by a runtime without them. */
#define PLAN_IMAGE_BLOCKS "IMAGE_BLOCKS"

/* It is the first extension of a native plan. The instruction sets of cpu_features.h follow. */
#define PLAN_NATIVE_CODE "native_code"

enum {
    PLAN_VERSION = 1,
    PLAN_VERSION_OF_SIZES = 2,
    PLAN_MAX_RANK = 16,
    PLAN_BLOCK = 64, /* arrays start at multiples of this, and kernels take their offsets in these units */
    PLAN_TEXELS_IN_BLOCK = 4,
};

struct plan_header {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
    uint64_t size;     /* of the whole file */
    uint64_t checksum; /* of everything after it */
    uint64_t macs;
    uint64_t arena_bytes;
    uint64_t constant_bytes; /* the last bytes of the file */
    uint32_t input_count;
    uint32_t output_count;
    uint32_t launch_count;
    uint32_t argument_count;
    uint32_t string_bytes;
    uint32_t target;     /* string */
    uint32_t source;     /* string: OpenCL C */
    uint32_t extensions; /* string: what the device must have, separated by spaces */
};

/* It starts as a header does, up to the checksum. */
struct plan_directory {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
    uint64_t size;
    uint64_t checksum;
    uint64_t entry_count;
};

struct plan_entry {
    uint32_t block; /* where the size's header is in the file */
    uint32_t name;  /* string, among that size's own: "W=160" */
};

/* The `source` of a native plan: this, not aligned, and then an image that runs at the start of any page.
 * The image opens with 64 bits for each function that it imports from libm. They give the place of its name
 * in the image, and the loader replaces them by its address.
 *
 * A launch's `kernel` is the place of a clconv_task in the image. Its data is the addresses of the launch's
 * arguments, and it runs groups of one item. */
struct plan_image {
    uint32_t bytes;
    uint32_t import_count;
};

struct plan_tensor {
    uint32_t name; /* string */
    uint32_t type; /* a clconvrt_type */
    uint32_t rank;
    uint32_t dims[PLAN_MAX_RANK];
    union {
        uint32_t
            prepared_blocks; /* of an input: the size of the buffer that keeps what is prepared from it */
        uint32_t is_read;    /* of an output: a kernel is known to read it */
    };
};

struct plan_launch {
    uint32_t name;   /* string: what it computes */
    uint32_t kernel; /* string: the function, which launches may share */
    uint32_t groups;
    uint32_t group_size; /* any smaller size is correct too */
    uint32_t first_argument;
    uint32_t argument_count;
    uint32_t sole_input; /* the buffer of the only input that it depends on, if it may be skipped; else 0 */
};

/* Buffers are numbered in this order, with the inputs and then the outputs from PLAN_FIRST_TENSOR. */
enum { PLAN_CONSTANTS, PLAN_ARENA, PLAN_FIRST_TENSOR };

/* An array. A kernel gets it as two arguments: the buffer, and `block` as a uint. */
struct plan_argument {
    uint32_t buffer;
    uint32_t block;
    /* If not 0, the buffer of an input. Once that is prepared, the array must last from run to run, so it
     * moves from the arena to `prepared_block` of the input's prepared buffer. */
    uint32_t prepared_from;
    union {
        uint32_t prepared_block;
        /* Of a constant. If it is from 1 to PLAN_IMAGE_BLOCKS, the kernel gets those blocks as an image of
         * four words to a texel, in place of the buffer, and 0 for `block`. */
        uint32_t image_blocks;
    };
};

static inline int plan_has_image(const struct plan_argument *argument)
{
    return argument->buffer == PLAN_CONSTANTS && !argument->prepared_from && argument->image_blocks;
}

/* Where the sections start, in bytes from the header. */
struct plan_layout {
    uint64_t launches;
    uint64_t arguments;
    uint64_t strings;
};

static inline struct plan_layout plan_layout_of(const struct plan_header *header)
{
    struct plan_layout at;
    at.launches =
        sizeof *header + ((uint64_t)header->input_count + header->output_count) * sizeof(struct plan_tensor);
    at.arguments = at.launches + (uint64_t)header->launch_count * sizeof(struct plan_launch);
    at.strings = at.arguments + (uint64_t)header->argument_count * sizeof(struct plan_argument);
    return at;
}

/* These three take a whole plan of either format. */
static inline uint64_t plan_size_count(const struct plan_header *plan)
{
    return plan->version == PLAN_VERSION ? 1 : ((const struct plan_directory *)plan)->entry_count;
}

static inline struct plan_entry plan_entry_at(const struct plan_header *plan, uint64_t size)
{
    const struct plan_entry *entries = (const void *)((const struct plan_directory *)plan + 1);
    return plan->version == PLAN_VERSION ? (struct plan_entry){0, 0} : entries[size];
}

static inline const struct plan_header *plan_header_at(const struct plan_header *plan, uint64_t size)
{
    return (const void *)((const char *)plan + (size_t)plan_entry_at(plan, size).block * PLAN_BLOCK);
}

/* Each step is a bijection of the state, so a change within one word always changes the result. */
static inline uint64_t plan_hash(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, (const char *)bytes + at, sizeof word);
        else
            memcpy(&word, (const char *)bytes + at, size - at);
        hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 29;
    }
    return hash;
}

static inline uint64_t plan_checksum(const void *plan, size_t size)
{
    size_t start = offsetof(struct plan_header, macs);
    return plan_hash(size, (const char *)plan + start, size - start);
}

#endif
