// Functions that take 128 bits after a number of words. GCC compiles them, and so does the test that includes this.
typedef unsigned __int128 wide;

#define WORDS_4(word) word, word, word, word
#define WORDS_5(word) WORDS_4(word), word
#define WORDS_6(word) WORDS_5(word), word
#define WORDS_7(word) WORDS_6(word), word
#define WORDS_8(word) WORDS_7(word), word
#define WORDS_9(word) WORDS_8(word), word
#define FOR_EACH_COUNT(each)                                          \
  each(4, long a, long b, long c, long last)                          \
  each(5, long a, long b, long c, long d, long last)                  \
  each(6, long a, long b, long c, long d, long e, long last)          \
  each(7, long a, long b, long c, long d, long e, long f, long last)  \
  each(8, long a, long b, long c, long d, long e, long f, long g, long last) \
  each(9, long a, long b, long c, long d, long e, long f, long g, long h, long last)

#define FIRST ((wide)0x1111 << 64 | 0x2222)
#define SECOND ((wide)0x5555 << 64 | 0x7777)
#define ARGUMENTS(count) WORDS_##count(count), FIRST, 1000, SECOND
#define EXPECTED(count) (count + 3 * FIRST + 5 * 1000 + 7 * SECOND)
#define DECLARE_GCC(count, ...) wide gcc_after_##count(__VA_ARGS__, wide, long, wide);

#ifndef SIDE
#define SIDE(name) gcc_##name
#define DECLARE_OWN(count, ...) wide own_after_##count(__VA_ARGS__, wide, long, wide);
#define CALL_OWN(count, ...) own_after_##count(ARGUMENTS(count)) == EXPECTED(count) &&
FOR_EACH_COUNT(DECLARE_OWN)
int gcc_calls_own(void) { return FOR_EACH_COUNT(CALL_OWN) 1; }
#endif

#define DEFINE(count, ...) \
  wide SIDE(after_##count)(__VA_ARGS__, wide x, long next, wide y) { return last + 3 * x + 5 * next + 7 * y; }
FOR_EACH_COUNT(DEFINE)
