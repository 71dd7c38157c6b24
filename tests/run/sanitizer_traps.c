// A handler can tell from the instruction which check has failed, except on PowerPC.
// clang: -fsanitize=shift-exponent -fsanitize-trap=all
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { SHIFT_OUT_OF_BOUNDS = 20 };

static void on_trap(int signal, siginfo_t *info, void *context) {
    unsigned char *bytes = info->si_addr;
#ifdef __x86_64__
    _exit(memcmp(bytes, "\x67\x0f\xb9", 3) || bytes[4] != SHIFT_OUT_OF_BOUNDS);
#elif defined __aarch64__
    _exit(*(unsigned *)bytes != (0xd4200000 | (0x5500 | SHIFT_OUT_OF_BOUNDS) << 5));
#else
    _exit(signal != SIGTRAP);
#endif
}

volatile int amount = 40, result;

int main(void) {
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
    sigaction(SIGILL, &action, 0);
    sigaction(SIGTRAP, &action, 0);
    result = 1 << amount;
    return 1;
}
