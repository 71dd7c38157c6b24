// With one argument or two, it calls a function through a pointer of another type. Either half may be compiled alone.
#if HALF != 2
int twice(int x) { return 2 * x; }
long other(long x) { return x; }
#endif

#if HALF != 1
int twice(int);
long other(long);

__attribute__((noinline)) int by_jump(int (*callee)(int), int x) { return callee(x); }
__attribute__((noinline)) int by_call(int (*callee)(int), int x) { return callee(x) + 1; }

int main(int count, char **words) {
    int (*volatile wrong)(int) = (int (*)(int))other, (*volatile right)(int) = twice;
    return by_jump(count == 2 ? wrong : right, 0) + by_call(count == 3 ? wrong : right, 0) - 1;
}
#endif
