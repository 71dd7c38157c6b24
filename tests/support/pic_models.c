// Every kind of reference to a symbol. dagr compiles the first half, and GCC the other.
#include <string.h>
#include "check.h"

extern int their_variable, their_function(int), check_references(void);
extern __thread int their_thread_local;

#ifndef OTHER_HALF
extern int absent(void) __attribute__((weak));
int exported = 1, exported_array[40000] = {[39999] = 2};
static int internal = 3;
__attribute__((visibility("hidden"))) int hidden_variable = 4;

__attribute__((tls_model("global-dynamic"))) __thread int general_dynamic = 10;
__attribute__((tls_model("local-dynamic"))) static __thread int local_dynamic[20000] = {20, [19999] = 21};
__attribute__((tls_model("initial-exec"))) __thread int initial_exec = 30;
#if defined __PIC__ && !defined __PIE__
static __thread int local_exec = 40; // A library cannot have that model.
#else
__attribute__((tls_model("local-exec"))) static __thread int local_exec = 40;
#endif

APART int exported_function(int x) { return x + HIDE(exported); }
APART static int internal_function(int x) { return x + internal++; }
APART static int ends_in_call(int x) { return their_function(x + 1); }
APART static double scaled(double x) { return x * 1.25 + 0.1; }
APART static long long quotient(long long a, long long b) { return a / b; }

APART static int by_table(int x) {
    switch (x) {
    case 0: return their_function(5);
    case 1: return internal_function(6);
    case 2: return exported_function(7);
    case 3: return their_variable;
    case 4: return (int)strlen(HIDE(&"four"[0]));
    case 5: return hidden_variable++;
    }
    return -1;
}

APART static int by_label(int x) {
    goto *HIDE(x ? &&odd : &&even);
even: return their_function(0);
odd: return internal;
}

// The assembler makes this one, and its addresses share a table with those of the others.
APART static int with_assembly(int x) {
    __asm__("addi %0, %0, 1" : "+b"(x));
    return by_label(0) + their_function(x) + exported + their_variable + general_dynamic + (int)(HIDE(2.0) * 1.5);
}

int check_references(void) {
    CHECK(exported == 1 && exported_array[39999] == 2 && their_variable == 5 && !absent);
    CHECK(by_table(HIDE(0)) == 105 && by_table(HIDE(1)) == 9 && by_table(HIDE(2)) == 8 && by_table(HIDE(3)) == 5);
    CHECK(by_table(HIDE(4)) == 4 && by_table(HIDE(5)) == 4 && hidden_variable == 5 && by_table(HIDE(6)) == -1);
    CHECK(by_label(HIDE(0)) == 100 && by_label(HIDE(1)) == 4 && ends_in_call(HIDE(1)) == 102);
    CHECK(HIDE(&their_function)(1) == 101 && HIDE(&internal_function)(1) == 5 && HIDE(&exported_function)(1) == 2);
    CHECK(scaled(HIDE(4.0)) == 5.1 && quotient(HIDE(1LL << 40), HIDE(-4LL)) == -(1LL << 38));
    CHECK(with_assembly(HIDE(1)) == 221);
    general_dynamic++, local_dynamic[19999]++, initial_exec++, local_exec++, their_thread_local++;
    CHECK(*HIDE(&general_dynamic) == 11 && *HIDE(&local_dynamic[0]) == 20 && *HIDE(&local_dynamic[19999]) == 22);
    CHECK(*HIDE(&initial_exec) == 31 && *HIDE(&local_exec) == 41);
    return 1;
}
#else
extern __thread int general_dynamic, initial_exec;
int their_variable = 5;
__thread int their_thread_local = 50;
int their_function(int x) { return x + 100; }

int main(void) { CHECK(check_references() && general_dynamic == 11 && initial_exec == 31 && their_thread_local == 51); }
#endif
