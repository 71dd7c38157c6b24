// A jump to a place that is not marked, and a return to an address that has been changed, both end a process.
// only: aarch64
// clang: -mbranch-protection=standard -fno-omit-frame-pointer
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include "../support/check.h"

// They start a page, and only a process that runs nothing after them guards them.
#define GUARDED APART __attribute__((section("guarded")))
extern char __start_guarded[], __stop_guarded[];
static int has_targets;
GUARDED __attribute__((aligned(65536))) static int twice(int x) { return 2 * x; }
GUARDED __attribute__((target("branch-protection=none"))) static int unmarked(int x) { return 3 * x; }
GUARDED static int by_table(int x) {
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
GUARDED static int by_label(int x) {
    static void *const labels[] = {&&one, &&two};
    goto *labels[x];
one: return HIDE(1);
two: return HIDE(2) + 1;
}

static int ends_with(int (*run)(int), int argument) {
    int status;
    if (fork() == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0}), close(2);
        if (has_targets) mprotect(__start_guarded, __stop_guarded - __start_guarded, PROT_READ | PROT_EXEC | PROT_BTI);
        _exit(HIDE(run)(argument));
    }
    wait(&status);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

APART static void elsewhere(void) { _exit(9); }
APART static int redirected(int is_changed) {
    void *volatile *record = __builtin_frame_address(0);
    if (is_changed) record[1] = (void *)elsewhere;
    return twice(2) + 1;
}

int main(void) {
    int has_signatures = getauxval(AT_HWCAP) & HWCAP_PACA;
    has_targets = getauxval(AT_HWCAP2) & HWCAP2_BTI;
    CHECK(ends_with(twice, 2) == 4 && ends_with(by_table, 3) == 3 && ends_with(by_label, 1) == 3);
    CHECK(ends_with(unmarked, 1) == (has_targets ? -SIGILL : 3) && ends_with(redirected, 0) == 5);
    // A signature has few bits, and one in 128 is that of no signature at all.
    int stopped = 0;
    for (int depth = 0; depth < 8; depth++) (void)HIDE(__builtin_alloca(16)), stopped += ends_with(redirected, 1) < 0;
    CHECK(has_signatures ? stopped > 0 : stopped == 0);
}
