// Calls go through the global offset table: of functions, in tail position, of the library, and to find thread-locals.
// clang: -fno-plt
// only: x86_64 aarch64
// link: shared
#include <stdlib.h>
#include <string.h>

_Thread_local int shared_count;
static _Thread_local volatile int own_count, other_count;
char from[300] = "text", to[300];
volatile unsigned long size = sizeof from;

__attribute__((noinline)) int parse(const char *text) { return text ? atoi(text) : 0; }
__attribute__((noinline)) long parse_if(const char *text, int wanted) { return wanted ? labs(atol(text)) : random(); }

int main(void) {
  memcpy(to, from, size);
  shared_count += parse("40");
  own_count += parse_if("-1", 1);
  other_count += 1;
  return strcmp(to, "text") || shared_count + own_count + other_count != 42;
}
