// An interpreter that dispatches by computed jumps, with more state than there are registers, calls in some handlers
// and loops in others. It must agree with the same handlers in a switch.

#include <stdlib.h>

enum { PUSH, ADD, MIX, CALL, CHURN, LAG, LOOP, STOP };

__attribute__((noinline)) static unsigned scramble(unsigned x) {
    __asm__ volatile("" ::: "memory");
    return x * 2654435761u + 1;
}

// `mark` follows the program counter in every handler but one, so it must keep a register of its own.
#define HANDLERS(CASE, NEXT)                                                                  \
    CASE(PUSH) *sp++ = *pc++; mark = pc; NEXT;                                                \
    CASE(ADD) sp--; sp[-1] += *sp + a; mark = pc; NEXT;                                       \
    CASE(MIX) a += b ^ *mark; b += c; c ^= d; d += e; e ^= f; f += g; g ^= h; h += sp[-1];    \
        mark = pc; NEXT;                                                                      \
    CASE(CALL) sp[-1] = scramble(sp[-1] + h); mark = pc; NEXT;                                \
    CASE(CHURN) for (unsigned i = *pc++; i > 0; i--) { if (i & 1) c = scramble(c + i); }      \
        mark = pc; NEXT;                                                                      \
    CASE(LAG) mark = pc - 2; NEXT;                                                            \
    CASE(LOOP) if (--rounds > 0) { pc -= *pc; } else { pc++; } mark = pc; NEXT;               \
    CASE(STOP) return sp[-1] + a + b + c + d + e + f + g + h;

#define STATE                                                   \
    unsigned stack[8], *sp = stack;                             \
    unsigned a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8; \
    const unsigned char *mark = pc;

#define LABEL(name) do_##name:
__attribute__((noinline)) unsigned threaded(const unsigned char *pc, int rounds) {
    static void *const table[] = {&&do_PUSH, &&do_ADD, &&do_MIX, &&do_CALL, &&do_CHURN, &&do_LAG, &&do_LOOP, &&do_STOP};
    STATE
    goto *table[*pc++];
    HANDLERS(LABEL, goto *table[*pc++])
}

#define CASE_OF(name) case name:
__attribute__((noinline, optnone)) unsigned switched(const unsigned char *pc, int rounds) {
    STATE
    for (;;) {
        switch (*pc++) { HANDLERS(CASE_OF, break) }
    }
}

int main(void) {
    static const unsigned char code[] = {PUSH, 9, PUSH, 5, ADD, MIX, CALL, LAG, MIX, CHURN, 5, MIX, LOOP, 11, STOP};
    for (int rounds = 1; rounds < 20; rounds++) {
        if (threaded(code, rounds) != switched(code, rounds)) abort();
    }
    return 0;
}
