#ifndef TESTS_FUZZ_ONNX_MUTATOR_H
#define TESTS_FUZZ_ONNX_MUTATOR_H

#include <stddef.h>
#include <stdint.h>

/* Both change the bytes in place, and return their new size. The first is libFuzzer's own. */
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);
size_t mutate_onnx(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);

#endif
