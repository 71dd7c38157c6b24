/* Every register but rsp, with its number. */
#define GENERAL(X) X(rax, 0) X(rcx, 1) X(rdx, 2) X(rbx, 3) X(rbp, 5) X(rsi, 6) X(rdi, 7) \
    X(r8, 8) X(r9, 9) X(r10, 10) X(r11, 11) X(r12, 12) X(r13, 13) X(r14, 14) X(r15, 15)
#define LOAD(name, number) "mov state + 16 * " #number ", %" #name "\n"
#define SAVE(name, number) "mov %" #name ", state + 16 * " #number "\n"
#define EACH(numbers, line) ".irp n, " numbers "\n" line "\n.endr\n"
#define SIXTEEN "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define STRING(text) #text
#define FLAGS(count) "state + 16 * " STRING(count)

/* Defines `run`, given how to load and to save the other registers. */
#define RUN(load, save) __asm__(".text\nrun:\n" \
    ".irp r, rbx,rbp,r12,r13,r14,r15\npush %\\r\n.endr\n" load GENERAL(LOAD) \
    "pushq " FLAGS(REGISTERS) "\npopfq\ncall *code\npushfq\npopq " FLAGS(REGISTERS) "\n" save GENERAL(SAVE) \
    ".irp r, r15,r14,r13,r12,rbp,rbx\npop %\\r\n.endr\nret")
