/* The upper halves of the vector registers come after all the others. */
#define REGISTERS 48
#include "runner.h"
#include "x86_64.h"

RUN(EACH(SIXTEEN, "vmovups state + 16 * (16 + \\n), %xmm\\n\nvinsertf128 $1, state + 16 * (32 + \\n), %ymm\\n, %ymm\\n"),
    EACH(SIXTEEN, "vmovups %xmm\\n, state + 16 * (16 + \\n)\nvextractf128 $1, %ymm\\n, state + 16 * (32 + \\n)"));
