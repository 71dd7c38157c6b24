#define REGISTERS 64
#include "runner.h"

#define EACH(numbers, line) ".irp n, " numbers "\n" line "\n.endr\n"
#define KEPT "14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
#define GENERAL "3,4,5,6,7,8,9,10,11,12," KEPT
#define FLOATS "0,1,2,13," GENERAL

/* r13 points at the state meanwhile. A value is at the end of its word. The flags are cr, and above that xer. */
__asm__(".text\nrun:\nmflr 0\nstw 0, 4(1)\nstwu 1, -432(1)\nstw 13, 8(1)\nmr 13, 3\nmtctr 4\n"
        EACH(KEPT, "stw \\n, 4 * \\n(1)\nstfd \\n, 160 + 8 * \\n(1)")
        "lwz 0, 16 * 64 + 12(13)\nmtcrf 0xc0, 0\nlwz 0, 16 * 64 + 4(13)\nmtxer 0\n"
        EACH(FLOATS, "lfd \\n, 16 * (32 + \\n) + 8(13)") EACH(GENERAL, "lwz \\n, 16 * \\n + 12(13)")
        "bctrl\n"
        EACH(GENERAL, "stw \\n, 16 * \\n + 12(13)") EACH(FLOATS, "stfd \\n, 16 * (32 + \\n) + 8(13)")
        "mfcr 0\nstw 0, 16 * 64 + 12(13)\nmfxer 0\nstw 0, 16 * 64 + 4(13)\n"
        EACH(KEPT, "lwz \\n, 4 * \\n(1)\nlfd \\n, 160 + 8 * \\n(1)")
        "lwz 13, 8(1)\naddi 1, 1, 432\nlwz 0, 4(1)\nmtlr 0\nblr");
