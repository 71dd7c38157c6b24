/* Runs two builds of the same functions on the same bytes, and compares what they leave. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const struct twin {
    void (*function)(unsigned char *);
    const char *name;
} ours[], theirs[];

int main(void) {
    static const float floats[] = {0, -0.0f, 1, -1.5f, 2.5f, 1e10f, 1e-3f, __builtin_nanf("")};
    int failures = 0;
    for (int index = 0; ours[index].function; index++) {
        for (int run = 0; run < 60; run++) {
            _Alignas(64) unsigned char buffers[2][384];
            for (int at = 0; at < sizeof buffers[0]; at++) buffers[0][at] = run % 3 ? rand() : at % 8 ? 0 : rand() % 20;
            for (int at = 0; run % 4 == 1 && at < sizeof buffers[0]; at += 4) memcpy(buffers[0] + at, floats + rand() % 8, 4);
            if (run % 5 == 4) memcpy(buffers[0] + 32, buffers[0], 32), memcpy(buffers[0] + 64, buffers[0], 32);
            memcpy(buffers[1], buffers[0], sizeof buffers[0]);
            ours[index].function(buffers[0]);
            theirs[index].function(buffers[1]);
            if (memcmp(buffers[0], buffers[1], sizeof buffers[0])) {
                printf("%s differs\n", ours[index].name);
                failures++;
                break;
            }
        }
    }
    return failures != 0;
}
