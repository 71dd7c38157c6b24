void throw_long(long value) { throw value; }

void call_and_count(void (*function)(int), int argument, int &count) {
    struct Counter { int &count; ~Counter() { count++; } } counter{count};
    function(argument);
}
