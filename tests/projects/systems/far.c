// The linker is told to put the two named sections many gigabytes from each other and from the rest.
#include <stdio.h>
#include <string.h>

#define FAR_CODE __attribute__((noinline, section("far_code")))
#define FAR_DATA __attribute__((section("far_data")))

FAR_DATA int counts[3] = {1, 2, 3};
FAR_DATA static volatile double factor = 2;
static volatile int near = 4;

__attribute__((noinline)) static int near_twice(int x) { return 2 * x; }

// It has a jump table, a constant in memory, and calls of this module, of the C library and of the run-time library.
FAR_CODE static double choose(int which, char *text, unsigned long length) {
    switch (which) {
    case 0: return near_twice(near);
    case 1: return factor * 1.37;
    case 2: return counts[2]++;
    case 3: return puts(text) >= 0;
    case 4: return (unsigned __int128)length * length * length / (length + 1);
    case 5: memset(text, 'x', length); return stdout != NULL;
    }
    return -1;
}

int main(void) {
    char text[] = "far";
    double sum = 0;
    for (volatile int which = 6; which >= 0; which--) sum += choose(which, text, near - 2);
    return sum != -1 + 1 + 2 + 1 + 3 + 2 * 1.37 + 8 || counts[2] != 4 || strcmp(text, "xxr");
}
