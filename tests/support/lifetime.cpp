// Prints the order of its start and its end, and ends in the way that its argument names.
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

template <int N> static void say() { dprintf(1, "%d ", N); }
#define LISTED(NAME, SECTION, ...) [[gnu::used, gnu::section(SECTION), gnu::aligned(8)]] static void (*NAME[])() = {__VA_ARGS__}

LISTED(a, ".init_array", say<8>);
LISTED(b, ".init_array.1000", say<7>);
LISTED(c, ".ctors.65135", say<6>, say<5>);
[[gnu::constructor(300)]] static void numbered() { say<4>(); }
LISTED(d, ".init_array.200", say<2>, say<3>);
LISTED(e, ".preinit_array", say<1>);
LISTED(f, ".fini_array.200", say<16>, say<15>);
[[gnu::destructor(300)]] static void numbered_last() { say<14>(); }
LISTED(g, ".dtors.65135", say<12>, say<13>);
LISTED(h, ".fini_array.1000", say<11>);
LISTED(i, ".fini_array", say<10>);

// These are three sections of one name, with others between them.
[[gnu::used, gnu::section("table")]] static long ten = 10;
[[gnu::used, gnu::section("other")]] static long between = 99;
[[gnu::used, gnu::retain, gnu::section("table")]] static long twenty = 20;
asm(".pushsection table, \"a\", @progbits, unique, 9\n.balign 8\n.quad 30\n.popsection");
extern "C" long __start_table[], __stop_table[];
extern "C" [[gnu::weak]] long __start_absent[];

static pthread_key_t key;
static __thread int rounds = 100;

static void again(void *value) {
    dprintf(1, "round %d ", ++rounds);
    pthread_setspecific(key, value);
}

static void *use_key(void *) {
    rounds = 0;
    pthread_key_create(&key, again);
    pthread_setspecific(key, &key);
    return nullptr;
}

struct Noisy {
    ~Noisy() { dprintf(1, "unwound "); }
};

static void *outlive(void *first) {
    void *result;
    pthread_join(reinterpret_cast<pthread_t>(first), &result);
    dprintf(1, "joined %s ", static_cast<char *>(result));
    return nullptr;
}

static int descend(volatile char *above) {
    volatile char own[1000] = {*above};
    return descend(own) + own[1];
}

int main(int, char **words) {
    long sum = errno + (__start_absent != nullptr);
    for (long *entry = __start_table; entry < __stop_table; entry++) sum += *entry;
    stack_t signal_stack;
    sigaltstack(nullptr, &signal_stack);
    dprintf(1, "sum %ld of %td, stack %d ", sum, __stop_table - __start_table, signal_stack.ss_flags);
    atexit(say<9>);

    Noisy noisy;
    pthread_t thread;
    auto is = [&](const char *way) { return !strcmp(words[1], way); };
    for (int turn = 0; is("keys") && turn < 3; turn++) {
        pthread_create(&thread, nullptr, use_key, nullptr);
        pthread_join(thread, nullptr);
    }
    if (is("pthread_exit")) {
        pthread_create(&thread, nullptr, outlive, reinterpret_cast<void *>(pthread_self()));
        use_key(nullptr);
        pthread_exit(words[1]);
    }
    if (is("throw")) throw 1;
    if (is("segv")) raise(SIGSEGV);
    if (is("bus")) raise(SIGBUS);
    if (is("pipe")) raise(SIGPIPE);
    if (is("overflow")) descend(words[1]);
    return 3;
}
