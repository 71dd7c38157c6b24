#include "convention.h"

FUNCTIONS(DEFINE, theirs)

void call_ours(void) { CALL_ALL(ours); }
