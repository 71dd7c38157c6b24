__attribute__((ms_abi)) long their_windows(long a, double b, long c, double d, long e) { return a + b * c + d * 2 + e; }
