/* Reads pairs of an instruction and a state from its input, runs each, and writes the states to its output. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

struct {
    /* Each is a word of 128 bits, in the machine's byte order. */
    _Alignas(16) unsigned char registers[REGISTERS][16], flags[16];
    unsigned char memory[144];
} state;
unsigned char *code;

/* Loads the state into the processor, calls the code, and saves the state. */
void run(void *state, void *code);

int main(void) {
    unsigned char *memory = mmap((void *)0x30000000, 0x20000, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (memory == MAP_FAILED) return 1;
    code = memory + 0x10000;
    while (fread(code, 32, 1, stdin) && fread(&state, sizeof state, 1, stdin)) {
        memcpy(memory, state.memory, sizeof state.memory);
        __builtin___clear_cache((char *)code, (char *)code + 32);
        run(&state, code);
        memcpy(state.memory, memory, sizeof state.memory);
        fwrite(&state, sizeof state, 1, stdout);
    }
    return fflush(stdout);
}
