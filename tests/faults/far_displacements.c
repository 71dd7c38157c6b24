// A displacement near the limit of an addressing form, which an index takes back, must not wrap when the place of its
// base is added.
// clang: -fwrapv-pointer -w
// only: 64-bit
#include <stdint.h>
#include "../support/check.h"

struct words { long at[8]; };
static struct words global;
static __thread struct words thread_local;

// The first form has the displacement in the access, the second scales its index, and the third makes an address.
#define REACH(base, offset) do { \
        *(volatile long *)((char *)(base) + HIDE(8L - (offset)) + (offset)) = (offset); \
        CHECK(((volatile long *)(base))[1] == (offset)); \
        CHECK(((volatile long *)((char *)(base) + (offset)))[HIDE(1L - (offset) / 8)] == (offset)); \
        CHECK(HIDE((uintptr_t)((char *)(base) + (offset))) - (offset) == HIDE((uintptr_t)(base))); \
    } while (0)
#define BOTH_WAYS(base, limit) REACH(base, (limit) - 8); REACH(base, -(limit))
#define AT_LIMITS(base) \
    BOTH_WAYS(base, 1L << 15); BOTH_WAYS(base, 1L << 23); BOTH_WAYS(base, 1L << 26); BOTH_WAYS(base, 1L << 31)

APART static void in_frame(void) {
    struct words below, local, above;
    HIDE(&below)->at[0] = HIDE(&above)->at[0] = 0;
    AT_LIMITS(&local);
}

// Here locals are below the frame pointer.
APART static void in_dynamic_frame(void) {
    char variable[HIDE(9)];
    struct words local;
    *HIDE(&variable[0]) = 0;
    AT_LIMITS(&local);
}

APART static void in_argument(struct words copy) { AT_LIMITS(&copy); }
APART static void in_data(void) { AT_LIMITS(&global); AT_LIMITS(&thread_local); }

// The linker may merge strings, so a relocation must name the right one however far its addend leads.
APART static int in_string(void) {
    return ("first" + 4000)[HIDE(-3999)] == 'i' && ("second" - 4000)[HIDE(4002)] == 'c';
}

static char *far_pointers[] = {(char *)&global + 0x7ffffff8, (char *)&global + (5L << 30), (char *)&global - (5L << 30)};

int main(void) {
    in_frame(), in_dynamic_frame(), in_argument(global), in_data();
    CHECK(in_string());
    uintptr_t start = HIDE((uintptr_t)&global), *far = (uintptr_t *)HIDE(&far_pointers[0]);
    CHECK(far[0] - start == 0x7ffffff8 && far[1] - start == 5L << 30 && start - far[2] == 5L << 30);
}
