#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
/* Keeps clang from working a value out. */
#define HIDE(value) ({ __typeof__(value) volatile hidden = (value); hidden; })
#define APART __attribute__((noinline))
