#pragma clang section bss = ".own.bss" data = ".own.data" rodata = ".own.rodata" relro = ".own.relro" text = ".own.text"
int zero;
int one = 1;
const int two = 2;
int *const address = &one;
int named __attribute__((section(".named"))) = 3;
int main(void) { return zero + one + two + *address + named != 7; }
