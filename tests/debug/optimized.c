// What dagr's own optimizer must leave right: the variables of split structs, of rotated loops, of inlined functions and
// of deleted instructions, and no stale value after a branch has become a select.
//
// gdb: break stop if place == 1
// gdb: run
// gdb: backtrace
// says: #0  stop (place=1, *) at *optimized.c:*
// says: #1  * in area (box=..., scale=3) at *optimized.c:*
// says: #2  *twice (box=..., scale=3) at *optimized.c:*
// says: #3  *boxes (width=6, is_wide=true) at *optimized.c:*
// gdb: frame 1
// gdb: print box
// says: $1 = {width = 6, height = 0.5, depth = 7}
// gdb: frame 3
// gdb: print next
// says: $2 = 7
// gdb: delete
// gdb: break stop if place == 2 && value == 2
// gdb: continue
// gdb: frame 1
// gdb: print index
// says: $3 = 2
// gdb: print sum
// says: $4 = 101
// gdb: delete
// gdb: break stop if place == 3
// gdb: continue
// gdb: frame 1
// gdb: info locals
// says: larger = 9
// says: has_swapped = <optimized out>
#include "../support/check.h"

typedef struct { long width; float height; int depth; } box_t;
static volatile long sink;

APART long stop(int place, long value) { return sink = place, sink = value, sink; }

static long area(box_t box, int scale) {
    long first = stop(1, box.width);
    return first + box.width * scale * box.height + box.depth;
}

static long twice(box_t box, int scale) { return 2 * area(box, scale); }

APART long boxes(long width, _Bool is_wide) {
    long next = width + 1;
    box_t box = {width, 0.5, 7};
    long found = twice(box, 3);
    return is_wide ? stop(0, found + width) : next;
}

APART long count(int limit) {
    long sum = 100;
    for (int index = 0; index < limit; index++) {
        long step = stop(2, index);
        sum += step;
    }
    return sum;
}

APART long choose(long a, long b) {
    long larger = a;
    int has_swapped = 0;
    if (b > a) {
        larger = b;
        has_swapped = 1;
    }
    return stop(3, 0) ^ larger;
}

int main(void) {
    CHECK(boxes(HIDE(6), HIDE(1)) == 50);
    CHECK(count(HIDE(5)) == 110);
    CHECK(choose(HIDE(4), HIDE(9)) == 9);
}
