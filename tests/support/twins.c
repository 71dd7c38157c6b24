/* Runs two builds of the same functions on the same bytes, and compares what they leave. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The arguments are this many units apart. */
#define STRIDE 32
#define UNITS 768
#define RUNS 12

/* What a function may be given. `crates/dagr/tests/suite/headers` has the same list. */
enum inputs { ANY_BITS, MODERATE_FLOATS, SMALL_POSITIVE_NUMBERS, KINDS };

extern const struct twin {
    void (*function)(uint16_t *);
    const char *name;
    enum inputs inputs;
} ours[], theirs[];

static uint16_t draw(enum inputs inputs, int run, int at) {
    static const uint16_t extremes[] = {0, 0, 0, 0xffff, 0xffff, 0x8000, 0x7fff, 0x807f, 0x7f80, 1};
    if (inputs == SMALL_POSITIVE_NUMBERS) return at % 4 ? 0 : 1 + rand() % 7;
    /* As the top of a float of any format, this is neither huge nor tiny. */
    if (inputs == MODERATE_FLOATS) return (0x3f00 + rand() % 0x200) | (rand() & 0x8000);
    if (run % 4 == 1) return at % 4 ? 0 : rand() % 40;
    if (run % 4 == 2) return extremes[rand() % 10];
    return rand();
}

int main(void) {
    static uint16_t drawn[KINDS][RUNS][UNITS];
    for (int inputs = 0; inputs < KINDS; inputs++) {
        for (int run = 0; run < RUNS; run++) {
            uint16_t *units = drawn[inputs][run];
            /* In some runs, the arguments are equal in half of their lanes. */
            for (int at = 0; at < UNITS; at++) {
                units[at] = run % 3 == 2 && at >= STRIDE && at / 4 % 2 ? units[at - STRIDE] : draw(inputs, run, at);
            }
        }
    }
    int failures = 0;
    for (int index = 0; ours[index].function; index++) {
        for (int run = 0; run < RUNS; run++) {
            static _Alignas(64) uint16_t buffer[UNITS], left_by_ours[UNITS];
            memcpy(buffer, drawn[ours[index].inputs][run], sizeof buffer);
            ours[index].function(buffer);
            memcpy(left_by_ours, buffer, sizeof buffer);
            memcpy(buffer, drawn[ours[index].inputs][run], sizeof buffer);
            theirs[index].function(buffer);
            if (memcmp(left_by_ours, buffer, sizeof buffer)) {
                printf("%s ", ours[index].name);
                failures++;
                break;
            }
        }
    }
    return failures != 0;
}
