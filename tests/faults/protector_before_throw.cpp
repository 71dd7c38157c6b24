// The stack protector is checked before an exception leaves a function, as before a return.
// clang: -fstack-protector-strong
#include <csetjmp>

static std::jmp_buf detected;
extern "C" void __stack_chk_fail() { std::longjmp(detected, 1); }

// It reaches the protector's word, and nothing that lies above it.
__attribute__((noinline, no_stack_protector)) static void overrun(volatile char *buffer, int size) {
  for (int i = size; i < size + 8; i++) buffer[i] = 'x';
}

struct Cleanup {
  __attribute__((noinline)) ~Cleanup() { asm volatile(""); }
};

__attribute__((noinline)) static void throw_one() { throw 1; }

__attribute__((noinline)) static void throws(int size) {
  char buffer[64];
  overrun(buffer, size);
  throw size;
}

__attribute__((noinline)) static void resumes(int size) {
  char buffer[64];
  Cleanup cleanup;
  overrun(buffer, size);
  throw_one();
}

__attribute__((noinline)) static bool is_detected(void (*function)(int), int size) {
  if (setjmp(detected)) return true;
  try {
    function(size);
  } catch (int) {
  }
  return false;
}

int main() {
  return is_detected(throws, 0) || is_detected(resumes, 0) || !is_detected(throws, 64) || !is_detected(resumes, 64);
}
