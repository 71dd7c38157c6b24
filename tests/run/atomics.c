// Atomics of each width, under contention.
#include <pthread.h>
#include "../support/check.h"

#ifdef __x86_64__
#define PAUSE __builtin_ia32_pause()
#else
#define PAUSE
#endif

enum { ROUNDS = 50000 };
static unsigned char bytes;
static unsigned short halves;
static int flips, lock, guarded, highest, bits = -1;
static long longs;
static double doubles;

static void *work(void *which) {
    for (int round = 0; round < ROUNDS; round++) {
        __atomic_fetch_add(&bytes, 1, __ATOMIC_RELAXED);
        CHECK(__atomic_fetch_sub(&longs, 3, __ATOMIC_SEQ_CST) % 3 == 0);
        __atomic_fetch_xor(&flips, round, __ATOMIC_ACQ_REL);
        __atomic_fetch_max(&highest, round, __ATOMIC_RELAXED);
        __atomic_fetch_add(&doubles, 0.5, __ATOMIC_RELAXED);
        for (unsigned short old = 0; !__atomic_compare_exchange_n(&halves, &old, old + 1, 1, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);) {}
        while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) PAUSE;
        guarded++;
        __atomic_thread_fence(__ATOMIC_RELEASE);
        if (which) __atomic_store_n(&lock, 0, __ATOMIC_RELEASE); else __atomic_store_n(&lock, 0, __ATOMIC_SEQ_CST);
    }
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return 0;
}

int main(void) {
    pthread_t other;
    CHECK(pthread_create(&other, 0, work, &other) == 0);
    work(0);
    pthread_join(other, 0);
    CHECK(bytes == 2 * ROUNDS % 256 && halves == 2 * ROUNDS % 65536 && __atomic_load_n(&longs, __ATOMIC_ACQUIRE) == -6 * ROUNDS);
    CHECK(flips == 0 && guarded == 2 * ROUNDS && highest == ROUNDS - 1 && doubles == ROUNDS);
    __atomic_fetch_and(&bits, 0xff0, __ATOMIC_RELAXED);
    __atomic_fetch_or(&bits, 1, __ATOMIC_RELAXED);
    CHECK(__atomic_fetch_nand(&bits, 0xf1, __ATOMIC_RELAXED) == 0xff1 && bits == ~0xf1);
}
