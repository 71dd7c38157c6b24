/* Goes from reset to 64-bit mode with the first gigabyte mapped as it is, and has the kernel's entries. */

#define PAGE_TABLES 0x1000
#define KERNEL_STACK 0x80000
#define SAVED_STACK 0x80000

    .section .reset, "ax"
    .code16
    ljmp $0xf000, $0

    .section .text.start, "ax"
rom:
    lgdtl %cs:gdt_pointer - rom
    mov $1, %eax                        /* Protected mode, for addresses of 32 bits. */
    mov %eax, %cr0
    mov $16, %ax
    mov %ax, %ds
    /* Bochs hands out its memory in the order of first use, and has loaded the image as if that came first. */
    mov $IMAGE_START, %eax
1:  mov (%eax), %bl
    add $0x1000, %eax
    cmp $IMAGE_START + PROGRAM_BYTES + INPUT_BYTES + 0x1000, %eax
    jb 1b
    movl $PAGE_TABLES + 0x1003, PAGE_TABLES
    movl $PAGE_TABLES + 0x2003, PAGE_TABLES + 0x1000
    mov $PAGE_TABLES + 0x2000, %di
    mov $0x83, %eax                     /* A writable page of 2 MiB. */
1:  mov %eax, (%di)
    add $8, %di
    add $0x200000, %eax
    cmp $0x40000000, %eax
    jb 1b
    mov $PAGE_TABLES, %eax
    mov %eax, %cr3
    mov $0x50620, %eax                  /* PAE, OSFXSR, OSXMMEXCPT, FSGSBASE and OSXSAVE. */
    mov %eax, %cr4
    mov $0xc0000080, %ecx               /* EFER gets long mode and `syscall`. */
    mov $0x101, %eax
    xor %edx, %edx
    wrmsr
    mov $0x80000023, %eax               /* Paging, protection, and the x87's own exceptions. */
    mov %eax, %cr0
    ljmpl $8, $in_long_mode

    .code64
in_long_mode:
    mov $KERNEL_STACK, %esp
    xor %ecx, %ecx                      /* XCR0 gets the x87, SSE, AVX and AVX-512. */
    mov $0xe7, %eax
    xsetbv
    mov $0xc0000082, %ecx               /* LSTAR */
    mov $on_system_call, %eax
    wrmsr
    mov $0xc0000081, %ecx               /* STAR */
    xor %eax, %eax
    mov $8, %edx
    wrmsr
    fninit
    jmp start_program

/* The program runs in ring 0 too, so this returns by a jump. */
on_system_call:
    mov %rsp, SAVED_STACK
    mov $KERNEL_STACK, %esp
    .irp r, rcx, rdi, rsi, rdx, r8, r9, r10, r11
    push %\r
    .endr
    mov %rax, %r8
    mov %r10, %rcx
    call system_call
    .irp r, r11, r10, r9, r8, rdx, rsi, rdi, rcx
    pop %\r
    .endr
    mov SAVED_STACK, %rsp
    jmp *%rcx

    .balign 8
gdt:
    .quad 0, 0x00209b0000000000, 0x00cf93000000ffff
gdt_pointer:
    .word 23
    .long gdt

    .section .note.GNU-stack, "", @progbits
