// Each protection is tripped in a child process, and lets a harmless run through.
// clang: -fstack-protector-strong -Xclang -fstack-clash-protection -fno-omit-frame-pointer -U_FORTIFY_SOURCE
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include "../support/check.h"

static int ends_with(void (*run)(long), long argument) {
    int status;
    if (fork() == 0) setrlimit(RLIMIT_CORE, &(struct rlimit){0}), close(2), run(argument), _exit(0);
    wait(&status);
    return WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
}

APART static void fill(volatile char *bytes, long size) { while (size--) *bytes++ = 'x'; }
APART static void overrun(long size) { char bytes[16]; fill(bytes, size); }
APART static void overrun_scalar(long size) { long word; fill((char *)&word, size); }
APART static void finish(long size) { (void)HIDE(size); }
APART static void overrun_and_jump(long size) {
    { char bytes[16]; fill(bytes, size); }
#ifndef __powerpc__
    __attribute__((musttail))
#endif
    return finish(size);
}
// An array lies above the variables that it could spoil.
APART static void spares_neighbour(long size) {
    long before = 1;
    char bytes[16];
    long after = 2;
    fill((char *)&before, 0), fill((char *)&after, 0), fill(bytes, size);
    // The protector would be checked before a call that is known not to return.
    void (*volatile leave)(int) = _exit;
    leave(before == 1 && after == 2 ? 0 : 3);
}

// The stack has one guard page, and then memory that a large frame would jump into.
enum { PAGE = 65536, STACK = 4 * PAGE, FRAME = 8 * PAGE };
APART static void *fixed_frame(void *unused) { char bytes[FRAME]; return fill(bytes, 1), unused; }
APART static void *variable_frame(void *unused) { return fill(__builtin_alloca(HIDE(FRAME)), 1), unused; }
static void on_small_stack(long is_variable) {
    char *memory = mmap(0, 16 * PAGE + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    mprotect(memory + 16 * PAGE - 4096, 4096, PROT_NONE);
    pthread_attr_init(&attributes), pthread_attr_setstack(&attributes, memory + 16 * PAGE, STACK);
    pthread_create(&thread, &attributes, is_variable ? variable_frame : fixed_frame, 0), pthread_join(thread, 0);
}

// The function in the middle does not ask for a frame pointer itself.
APART static void *two_frames_up(void) { return __builtin_frame_address(2); }
APART static void *in_the_middle(void) { return HIDE(two_frames_up()); }

int main(void) {
    CHECK(ends_with(overrun, 16) == 0 && ends_with(overrun, 32) == SIGABRT);
    CHECK(ends_with(overrun_scalar, sizeof(long)) == 0 && ends_with(overrun_scalar, 24) == SIGABRT);
    CHECK(ends_with(overrun_and_jump, 16) == 0 && ends_with(overrun_and_jump, 32) == SIGABRT);
    CHECK(ends_with(spares_neighbour, 24) == 0);
    CHECK(ends_with(on_small_stack, 0) == SIGSEGV && ends_with(on_small_stack, 1) == SIGSEGV);
    CHECK(in_the_middle() == __builtin_frame_address(0));
}
