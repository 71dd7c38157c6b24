#include <stdarg.h>

long double their_sum(int a, long double b, double c, long double d, ...) {
    va_list rest;
    va_start(rest, d);
    return a + b + c + va_arg(rest, long double) + d;
}
