/* The upper halves of the vector registers come after all the others. */
#define REGISTERS 48
#include "runner.h"

/* Every register but rsp, with its number. */
#define GENERAL(X) X(rax, 0) X(rcx, 1) X(rdx, 2) X(rbx, 3) X(rbp, 5) X(rsi, 6) X(rdi, 7) \
    X(r8, 8) X(r9, 9) X(r10, 10) X(r11, 11) X(r12, 12) X(r13, 13) X(r14, 14) X(r15, 15)
#define LOAD(name, number) "mov state + 16 * " #number ", %" #name "\n"
#define SAVE(name, number) "mov %" #name ", state + 16 * " #number "\n"
#define VECTORS(line) ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" line "\n.endr\n"

__asm__(".text\nrun:\n"
        ".irp r, rbx,rbp,r12,r13,r14,r15\npush %\\r\n.endr\n"
        VECTORS("vmovups state + 16 * (16 + \\n), %xmm\\n\nvinsertf128 $1, state + 16 * (32 + \\n), %ymm\\n, %ymm\\n")
        GENERAL(LOAD)
        "pushq state + 16 * 48\npopfq\ncall *code\npushfq\npopq state + 16 * 48\n"
        VECTORS("vmovups %xmm\\n, state + 16 * (16 + \\n)\nvextractf128 $1, %ymm\\n, state + 16 * (32 + \\n)")
        GENERAL(SAVE)
        ".irp r, r15,r14,r13,r12,rbp,rbx\npop %\\r\n.endr\nret");
