/* The firmware is 64 KiB, which the processor also sees just below the first megabyte. */
OUTPUT_FORMAT(binary)
SECTIONS {
    .text 0xf0000 : { *(.text.start) *(.text*) *(.rodata*) . = 0xfff0; *(.reset) . = 0x10000; }
    .bss 0x10000 (NOLOAD) : { *(.bss*) }
    /DISCARD/ : { *(*) }
}
