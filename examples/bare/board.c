/* Starts a program on Arm's MPS2 board with a Cortex-M4 or M7, as qemu emulates it. The program's output and
 * its exit status go to the debugger. On a real board, the vendor's start-up code takes this file's place. */
#include "model.h"

#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum { OPEN = 0x01, WRITE = 0x05, EXIT = 0x20 }; /* the debugger's services */
enum { OWN_STACK_BYTES = 512, FAULT_STATUS = 70 };

/* From board.ld. */
extern char data_start[], data_end[], data_in_flash[], zeros_end[];

int main(void);

/* It lies at the bottom of the RAM, so that running over it is a fault. */
static uint64_t stack[(MODEL_STACK_BYTES + OWN_STACK_BYTES) / 8] __attribute__((section(".stack")));

static uintptr_t ask_debugger(int service, const uintptr_t *arguments)
{
    uintptr_t answer;
    __asm__ volatile("mov r0, %1; mov r1, %2; bkpt 0xab; mov %0, r0"
                     : "=r"(answer)
                     : "r"(service), "r"(arguments)
                     : "r0", "r1", "memory");
    return answer;
}

int write(int file, const void *bytes, size_t size)
{
    enum { FOR_WRITING = 4 };
    (void)file;
    uintptr_t console = ask_debugger(OPEN, (uintptr_t[]){(uintptr_t) ":tt", FOR_WRITING, 3});
    return (int)(size - ask_debugger(WRITE, (uintptr_t[]){console, (uintptr_t)bytes, size}));
}

static void stop(int status)
{
    enum { APPLICATION_EXIT = 0x20026 };
    ask_debugger(EXIT, (uintptr_t[]){APPLICATION_EXIT, (uintptr_t)status});
}

static void on_fault(void)
{
    stop(FAULT_STATUS);
}

static void on_reset(void)
{
    /* The floating-point unit is off until both of its coprocessors are opened. */
    *(volatile uint32_t *)0xE000ED88 |= 0xF << 20;
    __asm__ volatile("dsb; isb");
    memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
    memset(data_end, 0, (size_t)(zeros_end - data_end));
    stop(main());
}

static const struct {
    void *stack_top;
    void (*handlers[3])(void);
} vectors __attribute__((section(".vectors"), used)) = {stack + sizeof stack / sizeof *stack,
                                                        {on_reset, on_fault, on_fault}};
