// Does what a processor with indirect branch tracking would, one instruction at a time.
// only: x86_64
// clang: -fcf-protection -D_GNU_SOURCE
#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include "../support/check.h"

static volatile int tracked, missed, was_indirect;

static void step(int signal, siginfo_t *info, void *context) {
    const unsigned char *code = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    tracked += was_indirect, missed += was_indirect && memcmp(code, "\xf3\x0f\x1e\xfa", 4);
    code += (*code & 0xf0) == 0x40;
    was_indirect = code[0] == 0xff && ((code[1] & 0x38) == 0x10 || (code[1] & 0x38) == 0x20);
}

APART static void trace(long is_on) {
    __asm__ volatile("sub $128, %%rsp; pushfq; andq $~256, (%%rsp); or %0, (%%rsp); popfq; add $128, %%rsp" :: "r"(is_on << 8));
}
APART static int twice(int x) { return 2 * x; }
APART __attribute__((nocf_check)) static int unmarked(int x) { return 3 * x; }
APART static int by_table(int x) {
    switch (x) {
    case 0: return twice(HIDE(5));
    case 1: return HIDE(7);
    case 2: return HIDE(8) + 1;
    case 3: return HIDE(9) - twice(x);
    case 4: return HIDE(3) * 7;
    case 5: return -HIDE(2);
    }
    return 0;
}
APART static int by_label(int x) {
    static void *const labels[] = {&&one, &&two};
    goto *labels[x];
one: return HIDE(1);
two: return HIDE(2) + 1;
}

int main(void) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, 0);
    trace(1);
    int sum = HIDE(&twice)(1) + by_table(HIDE(3)) + by_label(HIDE(1));
    trace(0);
    CHECK(sum == 8 && tracked == 2 && missed == 0);
    trace(1);
    HIDE((int (*)(int))(void *)unmarked)(1);
    trace(0);
    CHECK(missed == 1);
}
