// A collector that moves one object, for run/stack_maps.ll. It reads the section as LLVM's documents describe it.

#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DIRECT = 2, INDIRECT, CONSTANT, CONSTANT_INDEX };

struct Header { uint8_t version, zero[3]; uint32_t functions, constants, records; };
struct Function { char *address; uint64_t frame_bytes, records; };
struct Location { uint8_t kind, zero; uint16_t size, reg, unused; int32_t offset; };
struct Record { uint64_t id; uint32_t offset; uint16_t flags, count; struct Location locations[]; };

extern const Elf64_Ehdr __ehdr_start;

#ifdef __x86_64__
enum { STACK_POINTER = 7, NOP = 0x08401f0f };
#else
enum { STACK_POINTER = 31, NOP = (int)0xd503201f };
#endif

static int64_t spaces[4][2];
static int current;

static void require(int holds) {
    if (!holds) abort();
}

// The section has no global symbol, so it is looked up in the program's file.
static const struct Header *header(void) {
    int file = open("/proc/self/exe", O_RDONLY);
    const char *bytes = mmap(0, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    const Elf64_Shdr *sections = (const void *)(bytes + __ehdr_start.e_shoff);
    const char *names = bytes + sections[__ehdr_start.e_shstrndx].sh_offset;
    uintptr_t base = __ehdr_start.e_type == ET_DYN ? (uintptr_t)&__ehdr_start : 0;
    for (int i = 0; i < __ehdr_start.e_shnum; i++)
        if (!strcmp(names + sections[i].sh_name, ".llvm_stackmaps")) return (const void *)(base + sections[i].sh_addr);
    abort();
}

static const struct Function *functions(void) { return (const void *)(header() + 1); }
static const int64_t *constants(void) { return (const void *)(functions() + header()->functions); }
static const void *align(const void *at) { return (const void *)(((uintptr_t)at + 7) & ~(uintptr_t)7); }

static const struct Record *find(uint64_t id, const struct Function **owner) {
    require(header()->version == 3 && header()->functions == 2 && header()->records == 7);
    const struct Record *record = (const void *)(constants() + header()->constants);
    for (*owner = functions(); *owner < functions() + header()->functions; ++*owner)
        for (uint64_t i = 0; i < (*owner)->records; i++) {
            if (record->id == id) return record;
            const uint16_t *live_out = align(record->locations + record->count);
            record = align(live_out + 2 + 2 * live_out[1]);
        }
    abort();
}

static int64_t *slot(struct Location location, char *stack_pointer, const struct Function *function) {
    require(location.kind == INDIRECT && location.size == 8 && location.reg == STACK_POINTER);
    require(location.offset >= 0 && (uint64_t)location.offset < function->frame_bytes);
    return (int64_t *)(stack_pointer + location.offset);
}

void *allocate(void) { return spaces[0]; }

void collect(uint64_t id) {
    const struct Function *function;
    const struct Record *record = find(id, &function);
    const struct Location *at = record->locations;
    char *stack_pointer = __builtin_dwarf_cfa();
    require(function->address + record->offset == __builtin_return_address(0));
    require(at[2].kind == CONSTANT && at[2].offset == 3 && at[3].kind == CONSTANT && at[3].offset == -7);
    require(at[4].kind == CONSTANT_INDEX && constants()[at[4].offset] == 0x123456789abcdef);
    require(*slot(at[5], stack_pointer, function) == 8);

    // Each pair is a base and a pointer into its object. Two pairs may share a slot, so all are read first.
    int64_t offsets[4];
    for (int i = 6; i < record->count; i += 2) {
        require(*slot(at[i], stack_pointer, function) == (int64_t)spaces[current]);
        offsets[(i - 6) / 2] = *slot(at[i + 1], stack_pointer, function) - (int64_t)spaces[current];
    }
    memcpy(spaces[current + 1], spaces[current], sizeof spaces[0]);
    memset(spaces[current++], 0xff, sizeof spaces[0]);
    for (int i = 6; i < record->count; i += 2)
        *slot(at[i + 1], stack_pointer, function) = (int64_t)spaces[current] + offsets[(i - 6) / 2];
}

// A patch point with no target is sixteen bytes of no-ops.
void check_patch_point(uint64_t id, char *address) {
    const struct Function *function;
    const struct Record *record = find(id, &function);
    require(function->address == address);
    for (int i = 0; i < 16; i += 4) {
        int word;
        memcpy(&word, address + record->offset + i, 4);
        require(word == NOP);
    }
}
