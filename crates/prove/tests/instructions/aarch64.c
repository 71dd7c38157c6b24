#define REGISTERS 64
#include "runner.h"

#define EACH(numbers, line) ".irp n, " numbers "\n" line "\n.endr\n"
#define KEPT "19,20,21,22,23,24,25,26,27,28,29,30"
#define KEPT_FLOATS "8,9,10,11,12,13,14,15"
#define GENERAL "0,1,2,3,4,5,6,7," KEPT_FLOATS ",17,19,20,21,22,23,24,25,26,27,28"
#define VECTORS GENERAL ",16,18,29,30,31"

/* x29 points at the state meanwhile. */
__asm__(".text\nrun:\nsub sp, sp, 384\n"
        EACH(KEPT, "str x\\n, [sp, 8 * \\n]") EACH(KEPT_FLOATS, "str d\\n, [sp, 256 + 8 * \\n]")
        "mov x29, x0\nmov x18, x1\nldr x0, [x29, 16 * 64]\nmsr nzcv, x0\n"
        EACH(VECTORS, "ldr q\\n, [x29, 16 * (32 + \\n)]") EACH(GENERAL, "ldr x\\n, [x29, 16 * \\n]")
        "blr x18\n"
        EACH(VECTORS, "str q\\n, [x29, 16 * (32 + \\n)]") EACH(GENERAL, "str x\\n, [x29, 16 * \\n]")
        "mrs x0, nzcv\nstr x0, [x29, 16 * 64]\n"
        EACH(KEPT, "ldr x\\n, [sp, 8 * \\n]") EACH(KEPT_FLOATS, "ldr d\\n, [sp, 256 + 8 * \\n]")
        "add sp, sp, 384\nret");
