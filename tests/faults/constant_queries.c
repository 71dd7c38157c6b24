// A branch on `__builtin_constant_p` or on an object's size is folded even without optimization, so the calls that it
// guards need not exist.
void undefined(void);
__attribute__((error("too long"))) void forbidden(void);

static inline __attribute__((always_inline)) int checked(char *buffer, unsigned long length) {
  if (__builtin_constant_p(length) && length > 8) forbidden();
  if (__builtin_constant_p(length)) undefined();
  if (__builtin_object_size(buffer, 0) != (unsigned long)-1) undefined();
  if (__builtin_expect(__builtin_object_size(buffer, 2) > 0, 0)) undefined();
  return !__builtin_constant_p(buffer[length]) ? buffer[length] : 1;
}

char text[4], *volatile unknown = text;

int main(int count, char **arguments) { return checked(unknown, count); }
