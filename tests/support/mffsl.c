// The C library reads the rounding mode with `mffsl`, which older processors take for `mffs`. Those that qemu 7.2 has
// for 32 bits trap instead, so this turns each one that is met into `mffs`.
#if defined __powerpc__ && !defined __LP64__
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

enum { TARGET_REGISTER = 0x03e00000, VARIANT = 0x001f0000, MFFSL = 0xfc18048e, PAGE = 4096 };

static void on_illegal_instruction(int number, siginfo_t *info, void *context) {
    uint32_t *instruction = info->si_addr;
    if ((*instruction & ~TARGET_REGISTER) != MFFSL) {
        signal(SIGILL, SIG_DFL);
        return;
    }
    mprotect((void *)((uintptr_t)instruction & -PAGE), PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    *instruction &= ~VARIANT;
    __builtin___clear_cache(instruction, instruction + 1);
}

__attribute__((constructor)) static void install(void) {
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = on_illegal_instruction, .sa_flags = SA_SIGINFO}, 0);
}
#endif
