// A variable lives in x20, although the function needs all the registers that it can get. It exits with zero.
register long counter __asm__("x20");

__attribute__((noinline)) long step(long x) {
  counter += 1;
  return x + 1;
}

int main(void) {
  long saved = counter;
  counter = 100;
  long a = step(1), b = step(a), c = step(b), d = step(c), e = step(d), f = step(e);
  long wrong = step(0) + a + b + c + d + e + f != 28 || counter != 107;
  counter = saved;
  return wrong;
}
