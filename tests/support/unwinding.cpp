#include <stdint.h>

extern "C" int64_t saves_registers(int64_t, int64_t, int64_t, int64_t, int64_t, int64_t);

extern "C" int64_t may_throw(int64_t should, void *) {
    if (should) throw 42;
    return 0;
}

volatile long source = 1;

int main() {
    long a = source, b = source + 1, c = source + 2, d = source + 3, e = source + 4;
    try {
        saves_registers(100, 200, 300, 400, 500, 600);
    } catch (int thrown) {
        return thrown != 42 || a != 1 || b != 2 || c != 3 || d != 4 || e != 5;
    }
    return 1;
}
