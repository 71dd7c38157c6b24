/* After the 56 registers come the second quarters of the vector registers, then the third and the fourth. */
#define REGISTERS 152
#include "runner.h"
#include "x86_64.h"

#define VECTORS(line) EACH(SIXTEEN ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31", line)
#define QUARTER(number) "state + 16 * (24 + 32 * " #number " + \\n)"
#define INSERT(number) "vinserti32x4 $" #number ", " QUARTER(number) ", %zmm\\n, %zmm\\n\n"
#define EXTRACT(number) "vextracti32x4 $" #number ", %zmm\\n, " QUARTER(number) "\n"
#define MASKS(line) EACH("1,2,3,4,5,6,7", line)

RUN(VECTORS("vmovups state + 16 * (16 + \\n), %xmm\\n\n" INSERT(1) INSERT(2) INSERT(3))
        MASKS("kmovq state + 16 * (48 + \\n), %k\\n"),
    VECTORS("vmovups %xmm\\n, state + 16 * (16 + \\n)\n" EXTRACT(1) EXTRACT(2) EXTRACT(3))
        MASKS("kmovq %k\\n, state + 16 * (48 + \\n)"));
