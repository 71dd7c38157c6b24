/* Runs the functions of a generated module, and compares the buffers that they leave. */
#include <stdio.h>
#include <string.h>

extern const struct check {
    void (*function)(unsigned char *);
    char name[64];
    unsigned char before[160], after[160];
} checks[];
extern const int check_count;

int main(void) {
    int failures = 0;
    for (const struct check *check = checks; check < checks + check_count; check++) {
        _Alignas(16) unsigned char buffer[160];
        memcpy(buffer, check->before, sizeof buffer);
        check->function(buffer);
        for (int at = 0; at < sizeof buffer; at++) {
            if (buffer[at] != check->after[at]) {
                printf("%s row %d: byte %d is %#x, not %#x\n", check->name, (int)(check - checks), at, buffer[at], check->after[at]);
                failures++;
                break;
            }
        }
    }
    return failures != 0;
}
