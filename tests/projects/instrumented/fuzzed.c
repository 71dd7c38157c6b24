// libFuzzer finds the word only if it is told of comparisons and edges.
#include <stddef.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
    volatile const unsigned char *bytes = data;
    if (size >= 4 && bytes[0] == 'd' && bytes[1] == 'a' && bytes[2] == 'g' && bytes[3] == 'r') abort();
    return 0;
}
