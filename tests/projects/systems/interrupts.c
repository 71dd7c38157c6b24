// Enters handlers as the processor does. A program may return from an interrupt at its own privilege.
struct frame { unsigned long ip, cs, flags, sp, ss; };
enum { DIRECTION = 1 << 10 };

static volatile unsigned long seen, is_wrong;

// It destroys every general register that C lets it.
__attribute__((noinline)) static void record(unsigned long value) {
    unsigned long flags;
    __asm__ volatile("sub $128, %%rsp; pushf; pop %0; add $128, %%rsp" : "=r"(flags));
    is_wrong |= flags & DIRECTION || (unsigned long)__builtin_frame_address(0) % 16;
    seen += value;
    __asm__ volatile("xor %%eax, %%eax; xor %%ecx, %%ecx; xor %%edx, %%edx; xor %%esi, %%esi; xor %%edi, %%edi;"
                     "xor %%r8, %%r8; xor %%r9, %%r9; xor %%r10, %%r10; xor %%r11, %%r11"
                     ::: "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
}

__attribute__((noinline, no_caller_saved_registers)) void record_gently(unsigned long value) { record(value); }

// Both skip the `ud2` that was interrupted.
__attribute__((interrupt)) void plain(volatile struct frame *frame) { record_gently(1), frame->ip += 2; }
__attribute__((interrupt)) void with_code(volatile struct frame *frame, unsigned long code) {
    volatile char large[10000];
    large[code] = 2;
    record(code), frame->ip += large[code];
}

#define EACH(text) ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; " text "; .endr;"
#define INTERRUPT(entry) \
    __asm__ volatile("mov %%rsp, %%rax; sub $128, %%rsp; and $-16, %%rsp; mov %%ss, %%ecx; push %%rcx; push %%rax; std;" \
                     "pushf; mov %%cs, %%ecx; push %%rcx; lea 1f(%%rip), %%rcx; push %%rcx;" \
                     EACH("mov $7, %%\\r") entry "; 1: ud2; cld; xor %k0, %k0;" EACH("add %%\\r, %0") \
                     : "=b"(sum) :: "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory")

int main(void) {
    unsigned long sum;
    INTERRUPT("jmp plain");
    if (sum != 63) return 1;
    INTERRUPT("push $40; jmp with_code");
    if (sum != 63) return 2;
    INTERRUPT("cld; mov 24(%%rsp), %%rbx; add $40, %%rsp; call record_gently; mov %%rbx, %%rsp; jmp 1f+2");
    return sum != 63 || seen != 48 || is_wrong;
}
