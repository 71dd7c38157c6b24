// The return address on the ordinary stack is overwritten. It exits with zero if the function returns all the same.
static void *shadow[64];

__attribute__((noinline)) void overwrite(void **frame) { frame[1] = 0; }

__attribute__((noinline)) int victim(void) {
  overwrite(__builtin_frame_address(0));
  return 7;
}

__attribute__((no_sanitize("shadow-call-stack"))) int main(void) {
  __asm__ volatile("mov x18, %0" : : "r"(shadow));
  volatile int result = victim();
  return result != 7;
}
