/* The board has more RAM, but the link fails unless all fits in 64 KiB, or in what --defsym=ram_bytes says. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = DEFINED(ram_bytes) ? ram_bytes : 64K
}

SECTIONS
{
    .text : { KEEP(*(.vectors)) *(.text*) } >FLASH
    .rodata : { *(.rodata*) } >FLASH
    .ARM.exidx : { *(.ARM.exidx*) } >FLASH
    .stack (NOLOAD) : { *(.stack) } >RAM
    .data : { data_start = .; *(.data*) data_end = .; } >RAM AT>FLASH
    .bss (NOLOAD) : { *(.bss*) *(COMMON) zeros_end = .; } >RAM
    data_in_flash = LOADADDR(.data);
}
