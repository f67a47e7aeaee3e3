/* Runs a model that takes int8 and gives int8, on an input of zeros, and prints where its highest score is.
 */
#include "model.h"

#include <stdint.h>
#include <unistd.h>

static char arena[MODEL_ARENA_BYTES];
static int8_t input[MODEL_INPUT0_ELEMENTS];
static int8_t scores[MODEL_OUTPUT0_ELEMENTS];

/* `printf` would need a heap. */
static int print_line(size_t number)
{
    char digits[24];
    char *at = digits + sizeof digits;
    *--at = '\n';
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    return write(STDOUT_FILENO, at, (size_t)(digits + sizeof digits - at)) < 0;
}

int main(void)
{
    int status = model_run(arena, (const void *[]){input}, (void *[]){scores}, NULL);
    size_t best = 0;
    for (size_t i = 1; i < MODEL_OUTPUT0_ELEMENTS; i++)
        best = scores[i] > scores[best] ? i : best;
    return status ? status : print_line(best);
}
