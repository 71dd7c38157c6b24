// The System V ABI of 32-bit PowerPC, to and from code that GCC compiled: pairs of registers, copies of structs, `va_list`.
// only: ppc32
// with: register_pairs.c
#define OWN(name) dagr_##name
#define OTHER(name) gcc_##name
#include "../support/register_pairs.c"

void gcc_make_calls(void);

int main(void) {
    dagr_make_calls();
    gcc_make_calls();
}
