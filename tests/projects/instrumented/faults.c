// Commits the fault that its argument names, or none. It is both C and C++.
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int table[4];
int shared;
volatile int four = 4;
volatile int sink;

static int sum(int count, ...) {
    va_list list;
    va_start(list, count);
    double total = 0;
    while (count--) {
        total += va_arg(list, int);
        total += va_arg(list, double);
    }
    va_end(list);
    return (int)total;
}

__attribute__((noinline)) static int element(const int *array, int index) { return array[index]; }
__attribute__((noinline)) static void leak_address(int **out) {
    int local = 1;
    *out = &local;
}
static long widen(long value) { return value; }
static void *bump(void *unused) {
    shared++;
    return unused;
}

static int in_array(int length, int index) {
    int array[length];
    memset(array, 0, sizeof array);
    return element(array, index);
}

#ifdef __cplusplus
struct Shape {
    virtual ~Shape() {}
};
struct Square : Shape {
    int side = 0;
};
template <class T> T twice(T value) {
    static T count[2];
    if (value < 0) throw value;
    return 2 * value + count[value & 1];
}
#endif

int main(int argc, char **argv) {
    const char *fault = argc > 1 ? argv[1] : "";
    int local[4] = {1, 2, 3, four};
    int *heap = (int *)malloc(4 * sizeof(int));
    int *escaped;
    int (*volatile mistyped)(int) = (int (*)(int))widen;
    pthread_t thread;

    if (!strcmp(fault, "global")) sink = element(table, four);
    if (!strcmp(fault, "stack")) sink = element(local, four);
    if (!strcmp(fault, "heap")) sink = element(heap, four);
    if (!strcmp(fault, "array")) sink = in_array(four, four);
    if (!strcmp(fault, "return")) leak_address(&escaped), sink = element(escaped, 0);
    if (!strcmp(fault, "overflow")) sink = 0x7fffffff + four;
    if (!strcmp(fault, "function")) sink = mistyped(1);
    if (!strcmp(fault, "unset") && element(heap, 1)) puts("set");
    pthread_create(&thread, NULL, bump, NULL);
    if (!strcmp(fault, "race")) shared++;
    pthread_join(thread, NULL);
#ifdef __cplusplus
    Shape shape;
    if (!strcmp(fault, "cast")) sink = ((Square *)&shape)->side;
    try {
        sink = twice(four) + twice(-four);
    } catch (int) {
    }
#endif
    free(heap);
    return sum(2, 1, 2.0, 3, 4.0) + in_array(four, 3) + element(local, 3) - 14;
}
