// A load that is folded into an instruction, or widened to a register, must not read past what was written.
#include <string.h>
#include <sys/mman.h>

#include "../support/check.h"

#define VECTOR(lane, count) lane __attribute__((ext_vector_type(count), aligned(1)))

typedef VECTOR(float, 2) float2;
typedef VECTOR(float, 4) float4;
typedef VECTOR(double, 2) double2;
typedef VECTOR(unsigned char, 2) byte2;
typedef VECTOR(unsigned char, 4) byte4;
typedef VECTOR(unsigned char, 8) byte8;
typedef VECTOR(short, 2) short2;
typedef VECTOR(short, 8) short8;
typedef VECTOR(int, 2) int2;
typedef VECTOR(int, 4) int4;
typedef VECTOR(long, 2) long2;

// Each of these is done by an instruction whose memory operand would be 16 bytes.
APART float negate(float *p) { return -*p; }
APART double magnitude(double *p) { return __builtin_fabs(*p); }
APART float with_sign(float x, float *p) { return __builtin_copysignf(x, *p); }
APART float pick(float x, float y, float *p) { float z = *p; return x < y ? z : x; }
APART float2 add_pair(float2 x, float2 *p) { return x + *p; }
APART int2 multiply_pair(int2 x, int2 *p) { return x * *p; }
APART byte8 add_bytes(byte8 x, byte8 *p) { return x + *p; }
APART short2 compare_pair(short2 x, short2 *p) { return x > *p; }
APART float4 spread(float4 x, float *p) { return x * *p; }
APART double2 join(double2 x, double *p) { x.y = *p; return x; }
APART double2 widen_floats(float2 *p) { return __builtin_convertvector(*p, double2); }
APART double2 convert_ints(int2 *p) { return __builtin_convertvector(*p, double2); }
APART long2 widen_two(byte2 *p) { return __builtin_convertvector(*p, long2); }
APART int4 widen_four(byte4 *p) { return __builtin_convertvector(*p, int4); }
APART short8 widen_eight(byte8 *p) { return __builtin_convertvector(*p, short8); }

// These are done in registers of 32 bits or more.
APART char choose_byte(int c, char x, char *p) { char y = *p; return c ? x : y; }
APART short choose_half(int c, short x, short *p) { short y = *p; return c ? x : y; }
APART char multiply_byte(char x, char *p) { return x * *p; }
APART short add_half(short x, short *p) { return x + *p; }
APART int count_bits(unsigned char *p) { return __builtin_popcount(*p); }
APART unsigned short swap_half(unsigned short *p) { return __builtin_bswap16(*p); }
APART float convert_half(short *p) { return *p; }
APART int has_bit(unsigned short *p, int bit) { return *p >> bit & 1; }
APART long long read_seven(char *p) { long long x = 0; memcpy(&x, p, 7); return x; }
APART int equal_three(char *p) { return memcmp(p, "abc", 3) == 0; }

static char *end;

// The value, in the last bytes that can be read.
#define LAST(type, ...) ((type *)memcpy(end - sizeof(type), &(type){__VA_ARGS__}, sizeof(type)))

int main(void) {
  // The largest page of any target.
  char *pages = mmap(0, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  end = pages + (1 << 16);
  CHECK(mprotect(end, 1 << 16, PROT_NONE) == 0);

  CHECK(negate(LAST(float, 2)) == -2 && magnitude(LAST(double, -3)) == 3);
  CHECK(with_sign(2, LAST(float, -1)) == -2 && pick(1, 2, LAST(float, 5)) == 5);
  CHECK(add_pair((float2){1, 2}, LAST(float2, 3, 4)).y == 6);
  CHECK(multiply_pair((int2){1, 2}, LAST(int2, 3, 4)).y == 8);
  CHECK(add_bytes(1, LAST(byte8, 1, 2, 3, 4, 5, 6, 7, 8)).s7 == 9);
  CHECK(compare_pair(3, LAST(short2, 4, 2)).y == -1);
  CHECK(spread(2, LAST(float, 3)).w == 6 && join(1, LAST(double, 7)).y == 7);
  CHECK(widen_floats(LAST(float2, 1, 2)).y == 2 && convert_ints(LAST(int2, 1, -2)).y == -2);
  CHECK(widen_two(LAST(byte2, 1, 200)).y == 200 && widen_four(LAST(byte4, 1, 2, 3, 200)).w == 200);
  CHECK(widen_eight(LAST(byte8, 1, 2, 3, 4, 5, 6, 7, 200)).s7 == 200);

  CHECK(choose_byte(0, 1, LAST(char, 2)) == 2 && choose_half(0, 1, LAST(short, 300)) == 300);
  CHECK(multiply_byte(3, LAST(char, 5)) == 15 && add_half(1, LAST(short, 300)) == 301);
  CHECK(count_bits(LAST(unsigned char, 0xf1)) == 5 && swap_half(LAST(unsigned short, 0x1234)) == 0x3412);
  CHECK(convert_half(LAST(short, -9)) == -9 && has_bit(LAST(unsigned short, 0x8000), 15));
  long long seven = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 0x0102030405060700 : 0x07060504030201;
  CHECK(read_seven(memcpy(end - 7, "\1\2\3\4\5\6\7", 7)) == seven);
  CHECK(equal_three(memcpy(end - 3, "abc", 3)));
  return 0;
}
