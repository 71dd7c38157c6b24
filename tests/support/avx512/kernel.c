/* As much of Linux as a static program needs to compute, to read its input and to print. */
#include <elf.h>
#include <errno.h>
#include <sys/syscall.h>

#define IMAGE ((const char *)IMAGE_START)
#define INPUT (IMAGE + PROGRAM_BYTES)
#define OUTPUT ((char *)OUTPUT_START)
#define HEAP 0x8000000
#define MAPPINGS 0x31000000
#define STACK 0x3ff00000

static long read_bytes, written_bytes, heap_end, mapped_bytes;

static void copy(char *to, const char *from, long count) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

static long write_out(const char *bytes, long count) {
    copy(OUTPUT + written_bytes, bytes, count);
    written_bytes += count;
    return count;
}

/* Bochs stops at this exchange, and then saves as many bytes of the output as rax says. */
static void stop(char status) {
    write_out(&status, 1);
    for (;;) __asm__ volatile("xchg %%bx, %%bx" : : "a"(written_bytes) : "memory");
}

long system_call(long first, long second, long third, long fourth, long number) {
    switch (number) {
    case SYS_read:
        if (third > INPUT_BYTES - read_bytes) third = INPUT_BYTES - read_bytes;
        copy((char *)second, INPUT + read_bytes, third);
        read_bytes += third;
        return third;
    case SYS_write:
        return write_out((char *)second, third);
    case SYS_brk:
        if (first) heap_end = first;
        return heap_end;
    case SYS_mmap:
        if (first) return first;
        second = (second + 4095) & -4096;
        mapped_bytes += second;
        return MAPPINGS + mapped_bytes - second;
    case SYS_arch_prctl:
        __asm__ volatile("wrfsbase %0" : : "r"(second));
        return 0;
    case SYS_mprotect:
    case SYS_munmap:
        return 0;
    case SYS_exit_group:
        stop(first);
    case SYS_tgkill:
        stop(128 + third);
    }
    return -ENOSYS;
}

/* An exception has no handler, so it ends in a triple fault, which Bochs reports. */
void start_program(void) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)IMAGE;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(IMAGE + header->e_phoff);
    for (int index = 0; index < header->e_phnum; index++) {
        const Elf64_Phdr *segment = &segments[index];
        if (segment->p_type == PT_LOAD) copy((char *)segment->p_vaddr, IMAGE + segment->p_offset, segment->p_filesz);
    }
    heap_end = HEAP;
    /* One argument, no environment, and the auxiliary vector. */
    const long start[] = {1, (long)"program", 0, 0, AT_PHDR, (long)segments, AT_PHNUM, header->e_phnum,
        AT_PAGESZ, 4096, AT_RANDOM, (long)IMAGE, AT_NULL, 0};
    copy((char *)STACK, (const char *)start, sizeof start);
    __asm__ volatile("mov %0, %%rsp; xor %%edx, %%edx; jmp *%1" : : "a"((long)STACK), "c"(header->e_entry));
}
