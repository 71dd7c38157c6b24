// Makes the calls of `signatures.rs`, and prints the name of each that crashes or gets other values than were sent.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { FIELD_BYTES = 512, FIELDS = 4 };
_Alignas(FIELD_BYTES) unsigned char noise[FIELDS * FIELD_BYTES], sent[sizeof noise], got[sizeof noise];
extern const struct { const char *name; void (*call)(void); } cases[];

static sigjmp_buf crashed;
static void on_crash(int number) { siglongjmp(crashed, 1); }

static int is_x87_empty(void) {
#ifdef __x86_64__
    unsigned short environment[14];
    __asm__ volatile("fnstenv %0; fninit" : "=m"(environment));
    return environment[4] == 0xffff;
#else
    return 1;
#endif
}

int main(void) {
    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
    struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK | SA_NODEFER};
    sigaction(SIGSEGV, &action, 0), sigaction(SIGBUS, &action, 0), sigaction(SIGILL, &action, 0);
    static volatile int index;
    for (; cases[index].name; index++) {
        // No float of these bytes is a NaN. They change, so that what an earlier call left behind is of no use.
        for (int at = 0; at < sizeof noise; at++) noise[at] = (at * 37 + at / 7 + index) % 120 + 3;
        memset(sent, 0, sizeof sent), memset(got, 0, sizeof got);
        if (sigsetjmp(crashed, 0) == 0) {
            cases[index].call();
            if (is_x87_empty() && memcmp(sent, got, sizeof got) == 0) continue;
        }
        is_x87_empty();
        puts(cases[index].name);
    }
}
