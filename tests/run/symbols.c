// Every kind of symbol, in each kind of link.
// with: symbols.c
// link: static shared
#include <string.h>
#include "../support/check.h"

extern int their_variable, their_function(void), absent(void) __attribute__((weak));
extern __thread int their_thread_local;
extern int __start_marks[], __stop_marks[];

int our_variable = 5, zeros[1000];
__attribute__((common)) int common_variable;
__attribute__((weak)) int overridden(void) { return 1; }
__attribute__((visibility("hidden"))) int hidden_variable = 7;
__thread int our_thread_local = 11;
static __thread char private_thread_local[40];
__attribute__((tls_model("initial-exec"))) __thread long early_thread_local = 13;
static int *const pointers[] = {&our_variable, &their_variable, zeros + 999};
__attribute__((used, section("marks"))) static int mark = 17;
// Only one of these is written at load time, so their section has two kinds.
__attribute__((section("mixed"))) int *const nothing = 0, *const something = &our_variable;
int original(void) { return 19; }
int another_name(void) __attribute__((alias("original")));
static int (*choose(void))(void) { return HIDE(&their_function); }
static int chosen(void) __attribute__((ifunc("choose")));

static int order;
__attribute__((constructor(200))) static void second(void) { order = HIDE(10) * order + 2; }
__attribute__((constructor)) static void third(void) { order = HIDE(10) * order + 3; }
__attribute__((constructor(101))) static void first(void) { order = HIDE(10) * order + 1; }

void check_symbols(void) {
    CHECK(order == 123 && our_variable == 6 && HIDE(hidden_variable) == 7 && common_variable == 23);
    CHECK(*pointers[HIDE(0)] == 6 && *pointers[HIDE(1)] == 3 && *pointers[HIDE(2)] == 0);
    CHECK(!absent && overridden() == 2 && HIDE(&another_name)() == 19 && chosen() == 29);
    CHECK(our_thread_local == 12 && their_thread_local == 31 && HIDE(early_thread_local) == 13);
    CHECK(strcmp(strcpy(HIDE(&private_thread_local[0]), "text"), HIDE(&"some text"[5])) == 0);
    CHECK(__stop_marks - __start_marks == 1 && *__start_marks == 17);
    CHECK(!*HIDE(&nothing) && **HIDE(&something) == 6);
}
