// gdb: break leaf
// gdb: run
// gdb: backtrace
// says: #0  leaf (count=3, scale=2.5, point=0x*) at *variables.c:*
// says: #1  * in inner (depth=3) at *variables.c:*
// says: #2  *outer (n=2, wide=*) at *variables.c:*
// says: #3  * in main () at *variables.c:*
// gdb: print *point
// says: $1 = {x = 3, y = -4, tag = BLUE, bits = 5, next = 0x0}
// gdb: tbreak 46
// gdb: continue
// gdb: print total
// says: $2 = 7
// gdb: print calls
// says: $3 = 1
// gdb: next
// says: 47	*
// gdb: frame 2
// gdb: print kept
// says: $4 = 42
// gdb: print/x wide
// says: $5 = 0x50000000*6
// gdb: print table
// says: $6 = {{1, 2}, {3, 4}}
// gdb: whatis leaf
// says: type = long (int, double, const point_t *)
#include "../support/check.h"
enum colour { RED, BLUE = -2 };
enum { WORD_BITS = 8 * sizeof(long) };
typedef struct point { int x; long y; enum colour tag; unsigned bits : 3; struct point *next; } point_t;
short table[2][2] = {{1, 2}, {3, 4}};
static volatile long sink;
// Inline assembly takes another way into the object.
APART static long opaque(long x) { __asm__ volatile(".globl marker\nmarker:"); return sink = x; }

APART long leaf(int count, double scale, const point_t *point) {
    static int calls;
    long total = opaque(1);
    calls += sink;
    for (int step = 1; step <= count; step++) {
        total += opaque(step);
    }
    total += opaque(total) - 7;
    // The second breakpoint is on
    // the line after these two.
    opaque(total);
    opaque(point->x + calls);
    return total * scale;
}

static inline __attribute__((always_inline)) long inner(long depth) {
    point_t point = {depth, -4, BLUE, 5};
    return leaf(depth, 2.5, &point) + opaque(depth);
}

#ifdef __LP64__
typedef __int128 pair_t;
#else
typedef long long pair_t;
#endif

APART long outer(long n, pair_t wide) {
    long kept = opaque(40) + n;
    long found = inner(n + 1);
    return found * kept + opaque(wide >> WORD_BITS) + opaque(wide) + opaque(n);
}

int main(void) { return !outer(HIDE(2), HIDE((pair_t)5 << WORD_BITS | 6)); }
