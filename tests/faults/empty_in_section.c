// An empty array in a named section takes no room, so the table that the linker gathers has only its entries.
#include "../support/check.h"

__attribute__((used, section("hooks"))) static long first_anchor[0];
__attribute__((used, section("hooks"))) static long first = 3;
__attribute__((used, section("hooks"))) static long second = 3;
__attribute__((used, section("hooks"))) static long last_anchor[0];
__attribute__((used, section("vacant"))) static const long nothing[0];
extern long __start_hooks[], __stop_hooks[], __start_vacant[], __stop_vacant[];

int main(void) {
    CHECK((char *)__stop_hooks - (char *)__start_hooks == 2 * sizeof(long));
    CHECK(*HIDE(&__start_hooks[0]) == 3 && HIDE(&__start_vacant[0]) == __stop_vacant);
}
