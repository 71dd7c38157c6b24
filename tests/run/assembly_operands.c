// Where the operands of inline assembly go: alternatives, pairs, memory, and registers that are never allocated.
#include "../support/check.h"

#ifdef __x86_64__
#define WHOLE_BYTE "movzbl %b1, %k0"
#define JUMP "jmp "
#define LOAD "movq %1, %0"
#elif defined __aarch64__
#define WHOLE_BYTE "and %w0, %w1, #255"
#define JUMP "b "
#define LOAD "ldr %0, %1"
#else
#define WHOLE_BYTE "clrlwi %0, %1, 24"
#define JUMP "b "
#ifdef __LP64__
#define LOAD "ld %0, %1"
#else
#define LOAD "lwz %0, %1"
#endif
#endif

struct triple { long a, b, c; };
#ifdef __LP64__
typedef unsigned __int128 pair;
#else
typedef unsigned long long pair;
#endif
enum { WORD_BITS = 8 * sizeof(long) };

APART static long negated(_Bool x) {
    long r;
    __asm__(WHOLE_BYTE : "=r"(r) : "r"((_Bool)!x));
    return r;
}

// Neither the copy of a short exit nor the one for a path without a frame may repeat the label.
static volatile int counter;
APART static void bump(void) { counter++; }
APART static int ends_in_label(int c) {
    if (c > 1) {
        bump();
        if (c > 5) bump();
    }
    __asm__ volatile("only_once:");
    return c;
}
APART static int dispatches(int n) {
    static void *const steps[] = {&&even, &&odd, &&done};
    int sum = 0;
next:
    __asm__ volatile("dispatched_once:");
    goto *steps[n ? n & 1 : 2];
even:
    sum += 10, n--;
    goto next;
odd:
    sum += 1, n--;
    goto next;
done:
    return sum;
}

// One function's definitions hold in the next, and may name what the rest of the module defines.
APART int aliased(void) { return 31; }
int alias(void);
APART void defines(void) {
    __asm__ volatile(".set alias, aliased\n.set count, 4\n.macro word n\n.4byte \\n + count\n.endm");
}
extern const int made_by_macro;
APART void uses(void) { __asm__ volatile(".pushsection .data\n.balign 4\nmade_by_macro: word 3\n.popsection"); }

// Outputs in a named register, in the flags and in memory arrive by every way out.
APART static long leaves_early(long x, long *cell) {
    int is_five = 0;
#ifdef __x86_64__
    __asm__ goto("incq %0\ncmpq $5, %0\njge %l[far]" : "+a"(x), "=@cce"(is_five), "+rm"(*cell) : : : far);
#elif defined __aarch64__
    register long x3 __asm__("x3") = x;
    __asm__ goto("add x3, x3, 1\ncmp x3, 5\nb.ge %l[far]" : "+r"(x3), "=@cceq"(is_five), "+rm"(*cell) : : : far);
#define x x3
#else
    register long r7 __asm__("r7") = x;
    __asm__ goto("addi 7, 7, 1\ncmpwi 7, 5\nbge %l[far]" : "+r"(r7), "+rm"(*cell) : : "cr0" : far);
#define x r7
#define is_five (r7 == 5)
#endif
    return x + is_five + *cell;
far:
    return -x - 100 * is_five;
#undef x
}

// The frame gets its registers back.
APART static long spoils_frame(int count) {
    volatile long cells[count];
    _Alignas(64) volatile long aligned = 2;
    long loaded, plain = 4;
    cells[0] = 1;
#ifdef __x86_64__
    __asm__ volatile("xorl %%ebp, %%ebp\nxorl %%r15d, %%r15d\n" LOAD : "=r"(loaded) : "m"(plain) : "rbp", "r15");
#elif defined __aarch64__
    __asm__ volatile("mov x29, 0\nmov x19, 0\n" LOAD : "=r"(loaded) : "m"(plain) : "x29", "x19");
#else
    __asm__ volatile("li 31, 0\nli 30, 0\n" LOAD : "=r"(loaded) : "m"(plain) : "r31", "r30");
#endif
    return cells[0] + aligned + loaded;
}

static void everywhere(void) {
    struct triple t = {HIDE(1L), 2, 3};
    long double x = HIDE(2.5L);
    pair p = (pair)HIDE(7L) << WORD_BITS | 9;
    long loaded;
    __asm__ volatile("" : : "r,m"(t) : "memory");
    __asm__ volatile("" : "+r,m"(t) : : "memory");
    __asm__ volatile("" : "+m,r"(x), "+g,g"(p) : : "memory");
    __asm__(LOAD : "=r,r"(loaded) : "I,m"(t.c));
    CHECK(t.a + t.b + t.c == 6 && x == 2.5L && loaded == 3);
    __asm__ volatile("" : "+r"(p));
    CHECK(p >> WORD_BITS == 7 && (long)p == 9);
    CHECK(negated(HIDE(0)) == 1 && negated(HIDE(1)) == 0);
    __asm__ volatile(JUMP "1%=f\n.4byte 0\n1%=:" :);
    __asm__ volatile(JUMP "1%=f\n.4byte 0\n1%=:" :);
    CHECK(ends_in_label(HIDE(0)) == 0 && ends_in_label(HIDE(6)) == 6 && counter == 2 && dispatches(HIDE(3)) == 12);
    CHECK(leaves_early(1, &t.c) == 5 && leaves_early(4, &t.c) == -105 && leaves_early(5, &t.c) == -6);
    CHECK(spoils_frame(HIDE(3)) == 7);
    CHECK(alias() == 31 && made_by_macro == 7);
}

#ifdef __x86_64__
long globals[4] = {100, 200, 300, 400};
APART static long sums_memory(long *p) {
    long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h[2] = {8, 9}, r;
    __asm__("movq %H8, %0\n.irp cell, %1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20\n"
            "addq \\cell, %0\n.endr"
            : "=&r"(r)
            : "m"(a), "m"(b), "m"(c), "m"(d), "m"(e), "m"(f), "m"(g), "m"(h), "m"(globals[0]), "m"(globals[1]),
              "m"(globals[2]), "m"(globals[3]), "m"(p[0]), "m"(p[1]), "m"(p[2]), "m"(p[3]), "rm"(a), "rm"(b), "rm"(c),
              "rm"(d)
            : "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13");
    return r;
}

// The operands that have few registers to choose from get them.
APART static long crowded(long a, long b, long c, long d) {
    __asm__ volatile("" : : "Q"(c), "Q"(d));
    __asm__("addq %1, %0\naddq %2, %0\naddq %3, %0\naddq %4, %0"
            : "+R"(a) : "Q"(b), "Q"(a + 1), "r"(c), "r"(d) : "rbx", "rcx", "cc");
    return a;
}

static void x87(void) {
    long double root = HIDE(9.0L), scaled = HIDE(2.0L), sine, cosine, logarithm;
    double sum = HIDE(1.5);
    float half = HIDE(0.5f);
    long rounded;
    __asm__("fsqrt" : "+t"(root));
    __asm__("fscale" : "+t"(scaled) : "u"(root));
    __asm__("fsincos" : "=t"(cosine), "=u"(sine) : "0"(root - 3));
    __asm__("fistpll %0" : "=m"(rounded) : "t"(scaled) : "st");
    __asm__("fyl2x" : "=t"(logarithm) : "0"(scaled), "u"(root) : "st(1)");
    __asm__("fadd %1, %0\nfsub %2, %0" : "+t"(sum) : "f"(scaled), "f"(half));
    __asm__("fld %1\nfchs" : "=&t"(half) : "f"(sum));
    CHECK(root == 3 && rounded == 16 && sine == 0 && cosine == 1 && logarithm == 12 && sum == 17 && half == -17);
    // Each bit of the tags says that a register is in use.
    _Alignas(16) unsigned char state[512];
    __asm__ volatile("fxsave %0" : "=m"(state));
    CHECK(state[4] == 0);
}

static void own(void) {
    pair product;
    long bytes = HIDE(0x01ff), address;
    register long early __asm__("r10") = HIDE(5);
    __asm__("mulq %2" : "=A"(product) : "a"(HIDE(1L << 62)), "r"(HIDE(13L)) : "cc");
    __asm__("paddb %0, %0" : "+y"(bytes));
    __asm__ volatile("emms");
    __asm__("leaq %1, %0" : "=r"(address) : "p"(&globals[2]));
    __asm__("incq %0\naddq %2, %0" : "=&r"(early) : "0"(early), "r"(early + 0 * bytes + 1));
    CHECK(product == (pair)13 << 62 && bytes == 0x02fe && address == (long)&globals[2] && early == 12);
    CHECK(sums_memory(HIDE(&globals[0])) == 9 + 36 + 2000 + 10);
    CHECK(crowded(HIDE(1L), HIDE(10L), HIDE(100L), HIDE(1000L)) == 1113);
    x87();
}
#elif defined __aarch64__
static long cell = 5;
static void own(void) {
    register long scratch __asm__("x16") = HIDE(1);
    register long link __asm__("x30") = HIDE(2);
    register long early __asm__("x1") = HIDE(3);
    __asm__("add %0, %0, %1\nadd %w2, %w2, #1" : "+r"(scratch), "+r"(link), "=&r"(early) : "2"(early));
    long sum = scratch, kept = link + early, *at, bits;
    __asm__("add %0, %0, %1\nadd %0, %0, %2" : "+r"(sum) : "I"(4096), "J"(-8192));
    __asm__("adrp %0, :got:%1\nldr %0, [%0, :got_lo12:%1]" : "=r"(at) : "S"(&cell));
    __asm__("mov %0, %1\nand %0, %0, %2\neor %w0, %w0, %3\norr %0, %0, %4"
            : "=Uci"(bits) : "N"(0xffffffffffff1234), "L"(0x00ff00ff00ff00ff), "K"(0xf0f0f0f0), "z"(0L));
    double zero;
    __asm__("fmov %d0, #0.0" : "=y"(zero));
    CHECK(zero == 0);
    // This takes nothing away from the functions that follow.
    __asm__ volatile(".arch armv8-a+nofp+nosimd");
    CHECK(sum == 3 - 4096 && kept == 6 && at == &cell && bits == 0xf00ff0c4);
}
#else
static void own(void) {
    register long r0 __asm__("r0") = HIDE(4), r3 __asm__("r3") = HIDE(5);
    __asm__ volatile("add 3, 3, 0\nli 0, 1" : "=&r"(r0), "=&r"(r3) : "0"(r0), "1"(r3));
    long sum = r3 + r0;
    pair p = (pair)HIDE(7L) << WORD_BITS | 9;
    int field;
    __asm__("addi %L0, %L0, %1" : "+r"(p) : "N"(16));
    __asm__(".machine power4\ncmpwi %0, %1, 11" : "=y"(field) : "r"(sum) : "cr0");
    _Bool differs;
    int copy;
    __asm__("crxor %0, %2, %3\nmcrf %1, %4"
            : "=wc"(differs), "=y"(copy) : "wc"(sum == 10), "wc"(sum == HIDE(11)), "y"(field));
    CHECK(differs && copy == field);
    // `L` names the second word in memory.
    pair added = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 16 : (pair)16 << WORD_BITS;
    CHECK(sum == 10 && p - added == ((pair)7 << WORD_BITS | 9) && field >> 1 == 4);
}
#endif

int main(void) {
    everywhere();
    own();
}
