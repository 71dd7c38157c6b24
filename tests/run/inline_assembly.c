// Constraints, modifiers, jumps out of assembly, and assembly outside functions.
#include "../support/check.h"

__asm__(".pushsection .data\n.globl from_module\n.balign 4\nfrom_module: .long 77\n.popsection");
extern int from_module;

#ifdef __x86_64__
__attribute__((naked)) APART static int naked(int x) { __asm__("leal 3(%rdi), %eax\nret"); }
#define ADD "addq %2, %0"
#define STORE "movq %1, %0"
#define JUMP_IF_ZERO "testq %0, %0\njz %l1"
#define SPOIL __asm__ volatile("xorl %%ebx, %%ebx\nxorl %%r12d, %%r12d" ::: "rbx", "r12", "cc")
#define SUM "=b"
#elif defined __aarch64__
__attribute__((naked)) APART static int naked(int x) { __asm__("add w0, w0, #3\nret"); }
#define ADD "add %0, %1, %2"
#define STORE "str %1, %0"
#define JUMP_IF_ZERO "cbz %0, %l1"
#define SPOIL __asm__ volatile("mov x19, 0\nmov x20, 0\nmov x30, 0" ::: "x19", "x20", "lr")
#define SUM "=r"
#else
#define SUM "=b"
__attribute__((naked)) APART static int naked(int x) { __asm__("addi 3, 3, 3\nblr"); }
#define ADD "add%I2 %0, %1, %2"
#ifdef __LP64__
#define STORE "std%U0%X0 %1, %0"
#else
#define STORE "stw%U0%X0 %1, %0"
#endif
#define JUMP_IF_ZERO "cmpwi %0, 0\nbeq %l1"
#define SPOIL __asm__ volatile("li 30, 0\nli 29, 0\nmtlr 30\nmtctr 30" ::: "r30", "r29", "lr", "ctr")
#endif

APART static void spoil(void) { SPOIL; }
APART static int is_zero(long x) {
    __asm__ goto(JUMP_IF_ZERO :: "r"(x) : "cc" : zero);
    return 0;
zero:
    return 1;
}

int main(void) {
    long a = HIDE(5L), b = HIDE(6L), sum, cell = 0;
    __asm__(ADD : SUM(sum) : "0"(a), "r"(b) : "cc");
    CHECK(sum == 11 && a == 5);
    __asm__(ADD : SUM(sum) : "0"(a), "i"(100) : "cc");
    __asm__(STORE : "=m"(cell) : "r"(sum));
    __asm__ volatile("" : "+r"(b) :: "memory");
    spoil();
    CHECK(cell == 105 && a + b == 11 && from_module == 77 && naked(HIDE(4)) == 7);
    CHECK(is_zero(HIDE(0L)) && !is_zero(a));
    double x = HIDE(1.5);
#ifdef __x86_64__
    _Bool is_below;
    unsigned low, ebx, ecx, edx, bytes = HIDE(0x1234);
    __asm__("cmpq %2, %1" : "=@ccb"(is_below) : "r"(a), "r"(b));
    __asm__("xchgb %b0, %h0" : "+Q"(bytes));
    __asm__("cpuid" : "=a"(low), "=b"(ebx), "=c"(ecx), "=d"(edx) : "a"(0));
    __asm__(".p2align 4\naddsd %0, %0" : "+x"(x));
    CHECK(is_below && bytes == 0x3412 && low > 0 && ebx != 0);
#elif defined __aarch64__
    _Bool is_below;
    unsigned low;
    __asm__("cmp %1, %2" : "=@cclo"(is_below) : "r"(a), "r"(b));
    __asm__("mov %w0, %w1\nsub %w0, %w0, %2" : "=r"(low) : "rZ"(0), "I"(2));
    __asm__("fadd %d0, %d0, %d0" : "+w"(x));
    CHECK(is_below && low == -2u);
#else
    __asm__("fadd %0, %0, %0" : "+d"(x));
#endif
    CHECK(x == 3);
}
