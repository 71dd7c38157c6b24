// Large variables are reached through the table of addresses, and thread-locals through descriptors.
// only: x86_64
// flags: -code-model=medium -enable-tlsdesc -function-sections -data-sections
// link: shared
#include "../support/check.h"

static char first[3L << 30], second[1L << 20] = {7};
static __thread int own = 4;
__thread long shared[2] = {5, 6};

int main(void) {
    first[HIDE(sizeof first - 1)] = 2;
    double kept = HIDE(1.5);
    own += HIDE(1);
    CHECK(first[sizeof first - 1] + second[HIDE(0)] == 9 && own == 5 && shared[1] == 6 && kept == 1.5);
}
