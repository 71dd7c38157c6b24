// Where the processor has an atomic load of 16 bytes, a load must not write: the memory may be read-only.
// clang: -Wno-atomic-alignment
// only: 64-bit
#include "../support/check.h"

#if defined __x86_64__
#define NATIVE APART __attribute__((target("avx,cx16")))
#elif defined __aarch64__
#define NATIVE APART __attribute__((target("arch=armv8.4-a")))
#else
#define NATIVE APART __attribute__((target("quadword-atomics")))
#endif

#define PAIR ((unsigned __int128)3 << 64 | 7)
static const unsigned __int128 constant = PAIR;
static unsigned __int128 variable;

NATIVE static void copy(const unsigned __int128 *from) {
    CHECK(__atomic_load_n(from, __ATOMIC_RELAXED) == PAIR && __atomic_load_n(from, __ATOMIC_ACQUIRE) == PAIR);
    __atomic_store_n(&variable, __atomic_load_n(from, __ATOMIC_SEQ_CST), __ATOMIC_SEQ_CST);
}

int main(void) {
    copy(HIDE(&constant));
    CHECK(variable == PAIR);
}
