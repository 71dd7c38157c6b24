// Atomics on 128 bits, on floats, and on what only the library can do.
// clang: -Wno-atomic-alignment
#include "../support/check.h"

#ifdef __x86_64__
#define NATIVE APART __attribute__((target("cx16")))
#else
#define NATIVE APART
#endif

static unsigned __int128 wide;
static struct three { long words[3]; } large;

NATIVE static void check_wide(void) {
    unsigned __int128 high = (unsigned __int128)HIDE(1) << 64, expected = 5;
    __atomic_store_n(&wide, high - 1, __ATOMIC_SEQ_CST);
    CHECK(__atomic_load_n(&wide, __ATOMIC_ACQUIRE) == high - 1);
    CHECK(!__atomic_compare_exchange_n(&wide, &expected, 7, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED) && expected == high - 1);
#ifndef __powerpc__ // In qemu 7.2, `stqcx.` always fails.
    CHECK(__sync_fetch_and_add(&wide, 2) == high - 1 && __sync_bool_compare_and_swap(&wide, high + 1, 3 * high) && wide == 3 * high);
#endif
}

int main(void) {
    static float real = 1.5f;
    struct three new = {{1, 2, 3}}, old;
    check_wide();
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    CHECK(__atomic_fetch_add(&real, 2, __ATOMIC_RELAXED) == 1.5 && __atomic_fetch_max(&real, 9, __ATOMIC_SEQ_CST) == 3.5 && real == 9);
    __atomic_exchange(&large, &new, &old, __ATOMIC_SEQ_CST);
    CHECK(old.words[2] == 0 && large.words[2] == 3);
}
