// It prints what the hooks are called with, and the first bytes of each place that a tracer may patch.
#include <stdio.h>
#include <string.h>

#ifdef __x86_64__
#define NOP "\x90"
#else
#define NOP "\x1f\x20\x03\xd5"
#endif
#define UNTRACED __attribute__((no_instrument_function, patchable_function_entry(0)))

__attribute__((noinline)) int inner(int x) { return x + 1; }
__attribute__((noinline)) int outer(int x) { return inner(2 * x); }

UNTRACED static const char *name(void *function) { return function == inner ? "inner" : "outer"; }
UNTRACED void __cyg_profile_func_enter(void *function, void *caller) { printf("+%s ", name(function)); }
UNTRACED void __cyg_profile_func_exit(void *function, void *caller) { printf("-%s ", name(function)); }

extern char *__start___patchable_function_entries[] __attribute__((weak));
extern char *__stop___patchable_function_entries[] __attribute__((weak));

UNTRACED int main(int argc, char **argv) {
  for (char **site = __start___patchable_function_entries; site < __stop___patchable_function_entries; site++) {
    char *function = site == __start___patchable_function_entries ? (char *)inner : (char *)outer;
    int nops = 0;
    while (memcmp(*site + nops * (sizeof NOP - 1), NOP, sizeof NOP - 1) == 0) nops++;
    printf("%d at %d ", nops, (int)(*site - function));
  }
  return outer(argc) != 3;
}
