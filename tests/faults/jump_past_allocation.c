// A function goes on, and returns, after a jump has undone a dynamic allocation.
// with: jumper.c
#include <setjmp.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include "../support/check.h"

void builtin_jump(void **buffer);

static sigjmp_buf buffer;
static ucontext_t context, resumer;
static void *builtin_buffer[5];

APART static void fill(void *bytes, long size) { memset(HIDE(bytes), 'x', size); }

// `again` is true at the second return. The allocation after that needs the frame's links as much as the return does.
#define JUMPER(name, align, again, jump) \
    APART static int name(long size, long a, long b, long c, long d, long e, long f, long g, long on_stack) { \
        _Alignas(align) volatile char fixed[3] = {1, 2, 3}; \
        if (!(again)) { \
            char variable[size]; \
            fill(variable, size); \
            jump; \
        } \
        char *later = __builtin_alloca(size); \
        fill(later, size); \
        return later[0] == 'x' && fixed[2] == 3 && HIDE((uintptr_t)fixed) % align == 0 && on_stack == 8 && getpid() > 0; \
    }
#define TEST(name, again, jump) \
    JUMPER(name##_plain, 1, again, jump) \
    JUMPER(name##_realigned, 256, again, jump) \
    static int name(void) { \
        return name##_plain(HIDE(500), 1, 2, 3, 4, 5, 6, 7, HIDE(8)) \
            && name##_realigned(HIDE(9000), 1, 2, 3, 4, 5, 6, 7, HIDE(8)); \
    }

// `swapcontext` is not declared to return twice.
static void resume(void) { setcontext(&context); }
APART static ucontext_t *new_resumer(void) {
    static char stack[1 << 16];
    getcontext(&resumer);
    resumer.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&resumer, resume, 0);
    return &resumer;
}

static volatile unsigned returns;
TEST(by_longjmp, _setjmp(buffer), _longjmp(buffer, 1))
TEST(by_siglongjmp, sigsetjmp(buffer, 1), siglongjmp(buffer, 1))
TEST(by_setcontext, (getcontext(&context), returns++ % 2), setcontext(&context))
TEST(by_swapcontext, (swapcontext(&context, new_resumer()), returns++ % 2), resume())
TEST(by_vfork, vfork() != 0 && wait(0) > 0, _exit(0))
#ifndef __aarch64__
TEST(by_builtin, __builtin_setjmp(builtin_buffer), __builtin_longjmp(builtin_buffer, 1))
#endif
#ifdef __x86_64__
TEST(by_gcc_builtin, __builtin_setjmp(builtin_buffer), builtin_jump(builtin_buffer))
#endif

int main(void) {
    CHECK(by_longjmp());
    CHECK(by_siglongjmp());
    CHECK(by_setcontext());
    CHECK(by_swapcontext());
    CHECK(by_vfork());
#ifndef __aarch64__
    CHECK(by_builtin());
#endif
#ifdef __x86_64__
    CHECK(by_gcc_builtin());
#endif
}
