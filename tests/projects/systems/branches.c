// Every kind of indirect branch. It exits with zero.
int getpid(void);

static int twice(int x) { return 2 * x; }
int (*volatile chosen)(int) = twice;
struct operations { int (*run)(int); } operations = {twice};

__attribute__((noinline)) int in_tail(int x) { return chosen(x); }
__attribute__((noinline)) int from_memory(struct operations *table, int x) { return table->run(x) + 1; }

__attribute__((noinline)) int by_switch(int x) {
  switch (x) {
  case 0: return chosen(1);
  case 1: return chosen(3) + 1;
  case 2: return getpid();
  case 3: return chosen(5) * 3;
  case 4: return chosen(7) - 9;
  case 5: return chosen(9) ^ 1;
  }
  return 0;
}

// A leaf, whose array would be in the red zone.
__attribute__((noinline)) int by_label(const char *program) {
  static void *const labels[] = {&&add, &&shift, &&end};
  volatile int cells[4] = {1, 2, 3, 4};
  goto *labels[(int)*program++];
add:
  cells[3] += cells[2];
  goto *labels[(int)*program++];
shift:
  cells[3] <<= cells[1];
  goto *labels[(int)*program++];
end:
  return cells[3];
}

int main(void) {
  return in_tail(2) != 4 || from_memory(&operations, 3) != 7 || by_switch(3) != 30 || by_switch(2) != getpid() ||
         by_label("\0\1\0\2") != 31;
}
