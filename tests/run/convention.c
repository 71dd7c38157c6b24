// Arguments and results of every kind, to and from code that GCC compiled.
// with: convention.c
#include "../support/convention.h"

FUNCTIONS(DEFINE, ours)

void call_ours(void);

int main(void) {
    CALL_ALL(theirs);
    call_ours();
}
