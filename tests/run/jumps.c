// Ways out of a function other than a return, and frames that are probed or share their slots.
// clang: -Xclang -fstack-clash-protection
#include <string.h>
#include "../support/check.h"

#ifdef __aarch64__ // clang has only the library's there.
#include <setjmp.h>
#define __builtin_setjmp setjmp
#define __builtin_longjmp longjmp
static jmp_buf buffer;
#else
static void *buffer[5];
#endif
APART static void leave(int depth) { if (depth) leave(depth - 1), (void)HIDE(0); else __builtin_longjmp(buffer, 1); }
APART static int come_back(int kept) {
    if (__builtin_setjmp(buffer)) return kept + 1;
    leave(3);
    return 0;
}

// An optimizer may forget the second value, but a variable that is still in memory has it.
APART static int latest(void) {
#ifdef __OPTIMIZE__
    volatile
#endif
    int variable = 1;
    if (__builtin_setjmp(buffer)) return variable;
    variable = 2;
    leave(0);
    return 0;
}

APART __attribute__((visibility("hidden"))) long count(long left, long sum) {
    if (left == 0) return sum;
    __attribute__((musttail)) return count(left - 1, sum + HIDE(2));
}

APART static int use(char *bytes, long size) { return memset(bytes, 3, size), bytes[size - 1]; }
APART static int probed(long size) {
    char fixed[70000], *variable = __builtin_alloca(size);
    return use(fixed, sizeof fixed) + use(variable, size) + fixed[0];
}

APART static void *called_from(void) { return __builtin_return_address(0); }
APART static int frames_are_linked(void *outer) { return __builtin_frame_address(1) == outer; }

APART static int is_above_the_stack(void) { char local = HIDE(0); return HIDE(&local) >= (char *)__builtin_stack_address(); }

int main(void) {
    CHECK(is_above_the_stack() && __builtin_readsteadycounter() == 0);
    long a = HIDE(1), b = HIDE(2);
    CHECK(come_back(HIDE(4)) == 5 && a + b == 3 && latest() == 2);
    CHECK(count(HIDE(3000000), 0) == 6000000 && probed(HIDE(100000)) == 9);
    CHECK((char *)called_from() > (char *)main && frames_are_linked(__builtin_frame_address(0)));
}
