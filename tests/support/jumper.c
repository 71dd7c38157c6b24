// Another compiler's `__builtin_longjmp` restores no base pointer.
void builtin_jump(void **buffer) {
#ifdef __x86_64__
    __asm__ volatile("xorl %%ebx, %%ebx; xorl %%r15d, %%r15d" ::: "rbx", "r15");
    __builtin_longjmp(buffer, 1);
#endif
}
