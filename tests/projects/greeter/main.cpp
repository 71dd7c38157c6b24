#include <cstdio>

extern "C" int answer();

int main() {
    try {
        throw answer();
    } catch (int thrown) {
        std::printf("hello, %d\n", thrown);
    }
}
