// An argument whose register is gone is found at the call that passed it, even across a tail call. Labels are known.
//
// gdb: break leaf
// gdb: run
// gdb: backtrace
// says: #0  leaf (value=*7) at *calls.c:*
// says: #1  * in middle (first=*41, second=*100) at *calls.c:*
// says: #2  * in jumps (*) at *calls.c:*
// says: #3  * in main () at *calls.c:*
// gdb: delete
// gdb: break main:done
// gdb: continue
// says: Breakpoint 2, main () at *calls.c:*
#include "../support/check.h"

static volatile int sink;

APART void leaf(int value) { sink = value; }

APART int middle(int first, int second) {
    sink = first * second;
    leaf(7);
    return sink;
}

APART int jumps(int number) { return middle(41, number); }

int main(void) {
    if (jumps(100) == 7) goto done;
    exit(1);
done:
    sink = 0;
}
