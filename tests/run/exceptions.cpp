// Throwing, catching and cleaning up, through frames of dagr's and of GCC's.
// with: thrower.cpp
// link: static lld
// clang: -std=c++14 -Wno-deprecated-declarations
#include <exception>
#include "../support/check.h"

void call_and_count(void (*)(int), int, int &), throw_long(long);
struct Base { int code; };
struct Derived : Base { Derived(int code) : Base{code} {} };
static int trail;
struct Guard { int digit; APART ~Guard() { trail = trail * 10 + digit; } };

APART static void raise(int kind) {
    Guard inner{1};
    if (kind == 0) throw 7;
    if (kind == 1) throw Derived(8);
    if (kind == 2) throw_long(9);
    if (kind == 3) throw "other";
}

APART static void pass(int kind) {
    Guard outer{2};
    try { raise(kind); } catch (int &number) { number++; throw; }
}

// The handlers need values that differ with the call that threw.
APART static double attempt(int kind, long a, double b) {
    int cleanups = 0;
    try {
        a += 1, raise(4), a *= 2, b += 0.5, trail = 0;
        call_and_count(pass, kind, cleanups);
        a = -1;
    } catch (int number) { a += number;
    } catch (Base &base) { a += 10 * base.code;
    } catch (long number) { a += 100 * number;
    } catch (...) { a += 1000; }
    CHECK(trail == 12 && cleanups == 1);
    return a + b;
}

// A filter, which is also how Rust marks a frame that may not unwind.
APART static void lets_only_int_pass(int kind) throw(int) { raise(kind); }

int main() {
    std::set_unexpected([] { throw 99; });
    for (int kind = 0; kind < 3; kind++) {
        try { lets_only_int_pass(kind), CHECK(0); } catch (int number) { CHECK(number == (kind ? 99 : 7)); }
    }
    const double expected[] = {12.75, 84.75, 904.75, 1004.75, -0.25};
    for (int kind = 0; kind < 5; kind++) CHECK(attempt(HIDE(kind), HIDE(1), HIDE(0.25)) == expected[kind]);
}
