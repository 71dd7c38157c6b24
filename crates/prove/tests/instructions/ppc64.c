#define REGISTERS 96
#include "runner.h"

#define EACH(numbers, line) ".irp n, " numbers "\n" line "\n.endr\n"
#define KEPT "14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
#define GENERAL "3,4,5,6,7,8,9,10,11,12," KEPT
#define FLOATS "0,1,2,13," GENERAL
#define VECTORS "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

/* r2 points at the state meanwhile. The flags are cr, and then xer. */
__asm__(".text\nrun:\nmflr 0\nstd 0, 16(1)\nstdu 1, -608(1)\nstd 2, 24(1)\nmr 2, 3\nmtctr 4\n"
        EACH(KEPT, "std \\n, 32 + 8 * \\n(1)\nstfd \\n, 320 + 8 * \\n(1)")
        "ld 0, 16 * 96(2)\nmtcrf 0xc0, 0\nld 0, 16 * 96 + 8(2)\nmtxer 0\n"
        EACH(VECTORS, "li 0, 16 * (64 + \\n)\nlvx \\n, 2, 0")
        EACH(FLOATS, "lfd \\n, 16 * (32 + \\n)(2)") EACH(GENERAL, "ld \\n, 16 * \\n(2)")
        "bctrl\n"
        EACH(GENERAL, "std \\n, 16 * \\n(2)") EACH(FLOATS, "stfd \\n, 16 * (32 + \\n)(2)")
        EACH(VECTORS, "li 0, 16 * (64 + \\n)\nstvx \\n, 2, 0")
        "mfcr 0\nstd 0, 16 * 96(2)\nmfxer 0\nstd 0, 16 * 96 + 8(2)\n"
        EACH(KEPT, "ld \\n, 32 + 8 * \\n(1)\nlfd \\n, 320 + 8 * \\n(1)")
        "ld 2, 24(1)\naddi 1, 1, 608\nld 0, 16(1)\nmtlr 0\nblr");
