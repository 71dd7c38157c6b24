// Calls the functions that `cases.h` lists, and compares their results and exceptions with the right ones.
//
// Those are worked out in `_Float128`, rounding to odd, which a narrower format may round again without harm.
#define _GNU_SOURCE
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef _Float128 Quad;
typedef unsigned __int128 Bits;
typedef union { Bits bits; uint64_t words[4]; float f; double d; long double l; Quad q; } Lane;
typedef void Function(Lane *result, Lane *a, Lane *b, Lane *c);

#define CASE(name, ...) Function name;
#include "cases.h"
#undef CASE
static const struct Case {
    Function *function;
    const char *name, *operation, *predicate, *from, *to;
    int operands, is_strict, lanes;
} CASES[] = {
#define CASE(name, ...) {name, #name, __VA_ARGS__},
#include "cases.h"
};

#define COUNT(array) (int)(sizeof array / sizeof *array)
#define ONE ((Bits)1)
enum { FLAGS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INEXACT };
static const int MODES[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

// ---- Types

enum Kind { HALF, BFLOAT, FLOAT, DOUBLE, X87, QUAD, PAIR, INTEGER };
typedef struct { const char *name; enum Kind kind; int bits, precision, max_exponent; } Type;
// Of a pair of doubles, only as much is used as `_Float128` holds too, and nothing subnormal.
static const Type FORMATS[] = {
    {"half", HALF, 16, 11, 15}, {"bfloat", BFLOAT, 16, 8, 127}, {"float", FLOAT, 32, 24, 127},
    {"double", DOUBLE, 64, 53, 1023}, {"x86_fp80", X87, 80, 64, 16383}, {"fp128", QUAD, 128, 113, 16383},
    {"ppc_fp128", PAIR, 128, 100, 800},
};

static Type type_named(const char *name) {
    for (int i = 0; i < COUNT(FORMATS); i++)
        if (!strcmp(name, FORMATS[i].name)) return FORMATS[i];
    return (Type){name, INTEGER, atoi(name + 1)};
}

static Bits quiet_bit(Type type) { return ONE << (type.kind == PAIR ? 51 : type.precision - 2); }

static Quad power(int exponent) { return (Lane){.bits = (Bits)(exponent + 16383) << 112}.q; }

static Quad decode(Type type, Lane lane) {
    Quad value;
    if (type.bits == 16) {
        int fraction_bits = type.precision - 1, exponent = (lane.bits & 0x7fff) >> fraction_bits;
        int fraction = lane.bits & ((1 << fraction_bits) - 1);
        if (exponent > 2 * type.max_exponent) value = fraction ? NAN : INFINITY;
        else if (exponent == 0) value = fraction * power(1 - type.max_exponent - fraction_bits);
        else value = (fraction + (1 << fraction_bits)) * power(exponent - type.max_exponent - fraction_bits);
        if (lane.bits & 0x8000) value = -value;
    } else if (type.kind == PAIR && lane.d == 0) {
        value = lane.d; // The library's conversions of pairs lose the sign of zero.
    } else {
        value = type.kind == FLOAT ? lane.f : type.kind == DOUBLE ? lane.d : type.kind == QUAD ? lane.q : lane.l;
    }
    if (isnan(value) && !(lane.bits & quiet_bit(type))) return (Lane){.bits = (Bits)0x7fff4 << 108}.q;
    return value;
}

static int narrow(Type type, Quad value) {
    int fraction_bits = type.precision - 1, least = 1 - type.max_exponent, infinity = 0x8000 - (1 << fraction_bits);
    int sign = signbit(value) ? 0x8000 : 0;
    if (issignaling(value)) feraiseexcept(FE_INVALID);
    if (isnan(value)) return infinity | quiet_bit(type);
    if (isinf(value) || value == 0) return sign | (value == 0 ? 0 : infinity);
    int own = ilogbf128(value), exponent = own < least ? least : own;
    Quad scaled = value * power(fraction_bits - exponent), rounded = rintf128(scaled);
    int bits = ((exponent - least) << fraction_bits) + abs((int)rounded);
    if (bits >= infinity) {
        feraiseexcept(FE_OVERFLOW | FE_INEXACT);
        int mode = fegetround(), goes_away = mode == FE_TONEAREST || mode == (sign ? FE_DOWNWARD : FE_UPWARD);
        return sign | (infinity - !goes_away);
    }
    int is_tiny = own < least;
#ifdef __x86_64__
    is_tiny = is_tiny && fabsf128(rintf128(2 * scaled)) < 2 << fraction_bits;
#endif
    if (is_tiny && rounded != scaled) feraiseexcept(FE_UNDERFLOW);
    return sign | bits;
}

// Rounds in the current mode, and raises what that should.
static Lane encode(Type type, Quad value) {
    volatile Lane lane = {0};
    if (type.bits == 16) lane.bits = narrow(type, value);
    else if (type.kind == FLOAT) lane.f = value;
    else if (type.kind == DOUBLE || (type.kind == PAIR && value == 0)) lane.d = value;
    else if (type.kind == QUAD) lane.q = value;
    else lane.l = value;
    return lane;
}

static int bit_of(const Lane *lane, int bit) { return lane->words[bit / 64] >> bit % 64 & 1; }

static void negate(Lane *lane) {
    for (int i = 0, carry = 1; i < 4; i++) lane->words[i] = ~lane->words[i] + carry, carry &= lane->words[i] == 0;
}

// The whole number as two exact terms.
static void decode_integer(Type type, int is_signed, Lane lane, Quad terms[2]) {
    int is_negative = is_signed && bit_of(&lane, type.bits - 1);
    Bits halves[2] = {0, 0};
    if (is_negative) negate(&lane);
    for (int bit = 0; bit < type.bits; bit++) halves[bit / 100] |= (Bits)bit_of(&lane, bit) << bit % 100;
    for (int i = 0; i < 2; i++) terms[i] = (Quad)halves[i] * power(100 * i) * (is_negative ? -1 : 1);
}

// ---- Inputs

enum { MAX_INPUTS = 128 };

// The first are the ones that operations with several operands are given in every combination.
static int float_inputs(Type type, Lane *inputs) {
    Quad ulp = power(1 - type.precision), least = power(1 - type.max_exponent), most = (2 - ulp) * power(type.max_exponent);
    Quad values[] = {
        NAN, NAN, 0, -0.0, INFINITY, 1, -3, 1 + ulp, most, type.kind == PAIR ? least : -3 * least * ulp,
        -INFINITY, -most, least, least * (1 + ulp), ulp / 2, 1.5, 0.5, -0.5, 0.5 - ulp / 4, -1 + ulp / 2, -1, 2.5, -2.5, 0.1,
        127.5, 128, -128.5, -129, 255.5, 256, 0x1p23 + 1, -0x1p23, 0x1p31 - 0.5, 0x1p31, -0x1p31 - 0.5, -0x1p31 - 1, 0x1p32 - 1,
        0x1p32, 0x1p52 + 1, 0x1p63 * (1 - ulp / 2), 0x1p63, -0x1p63, 0x1p63 * (1 + ulp), 0x1p64, -0x1p64 * (1 - ulp / 2),
        0x1p127, -0x1p127, 0x1p128, 0x1p150 * (1 + ulp), -0x1p199, 0x1p200,
        // Near the ties and the limits of the narrower formats.
        (1 + 0x1p-11) * (1 + ulp), -1 - 0x1p-11, (1 + 0x1p-8) * (1 + ulp), (1 + 0x1p-24) * (1 + ulp), 65519, 65520, -65536,
        0x1.ffep-15, 0x1.ffcp-15, 0x1p-24, 0x1p-25, -0x1p-25 * (1 + ulp), 0x1.ffp127, 0x1.ffp-127, 0x1.8p-133, 0x1p-140,
    };
    for (int i = 0; i < COUNT(values); i++) inputs[i] = encode(type, values[i]);
    inputs[1].bits = (inputs[1].bits & ~quiet_bit(type)) | quiet_bit(type) >> 1;
    return COUNT(values);
}
enum { COMBINED = 10 };

// Ties and their neighbours, for each precision, at the top of the type and lower down.
static int integer_inputs(Type type, Lane *inputs) {
    static const int precisions[] = {8, 11, 24, 53, 64, 113};
    const int tops[] = {type.bits - 1, type.bits - 2, 15};
    int count = 0;
    for (int small = 0; small < 4; small++) inputs[count++] = (Lane){.bits = small};
    for (int i = 0; i < COUNT(tops); i++)
        for (int j = 0; j < COUNT(precisions) && tops[i] >= precisions[j]; j++)
            for (int low = 0; low < 2; low++) {
                Lane lane = {.words = {low}};
                for (int bit = tops[i]; bit >= tops[i] - precisions[j]; bit -= precisions[j]) lane.words[bit / 64] |= 1ull << bit % 64;
                inputs[count++] = lane;
            }
    for (int i = 0; i < count; i++) inputs[count + i] = inputs[i], negate(&inputs[count + i]);
    inputs[2 * count] = (Lane){0};
    inputs[2 * count].words[(type.bits - 1) / 64] = 1ull << (type.bits - 1) % 64;
    return 2 * count + 1;
}

static const int EXPONENTS[COMBINED] = {0, 3, -2, 130, -149, -1023, -1074, 2090, INT32_MAX, INT32_MIN};

// ---- The right answers

static const struct Case *current;
static Type from, to;
static int is(const char *operation) { return !strcmp(current->operation, operation); }

typedef struct { Lane value; int flags, optional_flags, is_any_value, is_any_zero; } Answer;

#define BY_FORMAT(name, operands, ...) \
    {#name, operands, (void *)name##f, (void *)name, (void *)name##l, (void *)name##f128}
static float powif(float x, int n) { return __builtin_powif(x, n); }
static double powi(double x, int n) { return __builtin_powi(x, n); }
static long double powil(long double x, int n) { return __builtin_powil(x, n); }
#if defined __powerpc__
Quad __powikf2(Quad, int);
#define powif128 __powikf2
#else
Quad __powitf2(Quad, int);
#define powif128 __powitf2
#endif
// Nothing says how these round, so the library is the reference.
static const struct Inexact { const char *name; int operands; void *f, *d, *l, *q; } LIBRARY[] = {
    BY_FORMAT(sin, 1), BY_FORMAT(cos, 1), BY_FORMAT(tan, 1), BY_FORMAT(asin, 1), BY_FORMAT(acos, 1), BY_FORMAT(atan, 1),
    BY_FORMAT(sinh, 1), BY_FORMAT(cosh, 1), BY_FORMAT(tanh, 1), BY_FORMAT(exp, 1), BY_FORMAT(exp2, 1), BY_FORMAT(log, 1),
    BY_FORMAT(log2, 1), BY_FORMAT(log10, 1), BY_FORMAT(pow, 2), BY_FORMAT(atan2, 2), BY_FORMAT(powi, 0),
    // These only for pairs of doubles.
    BY_FORMAT(floor, 1), BY_FORMAT(ceil, 1), BY_FORMAT(trunc, 1), BY_FORMAT(round, 1), BY_FORMAT(rint, 1),
};
enum { FOR_PAIRS = 5 };
static const struct Inexact *in_library;

#define CALL(T, member) \
    (in_library->operands == 1   ? ((T(*)(T))in_library->member)(a.member) \
     : in_library->operands == 2 ? ((T(*)(T, T))in_library->member)(a.member, b.member) \
                                 : ((T(*)(T, int))in_library->member)(a.member, (int)b.bits))

static Lane call_library(Lane a, Lane b) {
    if (from.bits == 16) {
        a.d = decode(from, a);
        if (in_library->operands == 2) b.d = decode(from, b);
        return encode(to, CALL(double, d));
    }
    if (from.kind == FLOAT) return (Lane){.f = CALL(float, f)};
    if (from.kind == DOUBLE) return (Lane){.d = CALL(double, d)};
    return from.kind == QUAD ? (Lane){.q = CALL(Quad, q)} : (Lane){.l = CALL(long double, l)};
}

static Quad to_whole(Quad x) {
    if (is("floor")) return floorf128(x);
    if (is("ceil")) return ceilf128(x);
    if (is("roundeven")) return roundevenf128(x);
    if (strstr(current->operation, "round")) return roundf128(x);
    return strstr(current->operation, "rint") || is("nearbyint") ? nearbyintf128(x) : truncf128(x);
}

static Quad compute(Quad x[3], int exponent) {
    if (is("fadd") || from.kind == INTEGER) return x[0] + x[1];
    if (is("fsub")) return x[0] - x[1];
    if (is("fmul")) return x[0] * x[1];
    if (is("fdiv")) return x[0] / x[1];
    if (is("frem")) return fmodf128(x[0], x[1]);
    if (is("sqrt")) return sqrtf128(x[0]);
    if (is("fma") || is("fmuladd")) return fmaf128(x[0], x[1], x[2]);
    if (is("ldexp")) return ldexpf128(x[0], exponent);
    return isnan(x[0]) ? x[0] + x[0] : x[0];
}

static Quad compute_to_odd(Quad x[3], int exponent) {
    int mode = fegetround();
    volatile Lane result = {.q = compute(x, exponent)};
    if (to.kind == QUAD || !fetestexcept(FE_INEXACT)) return result.q;
    fesetround(FE_TOWARDZERO);
    result.q = compute(x, exponent);
    fesetround(mode);
    result.bits |= 1;
    return result.q;
}

static Answer compare(Quad a, Quad b) {
    const char *test = current->predicate;
    int is_unordered = isnan(a) || isnan(b), holds;
    if (is_unordered) holds = test[0] == 'u';
    else if (!strcmp(test, "ord") || !strcmp(test, "uno")) holds = test[0] == 'o';
    else if (a == b) holds = test[1] != 'n' && test[2] != 't';
    else holds = test[1] == 'n' || test[1] == (a < b ? 'l' : 'g');
    return (Answer){{.bits = holds}, issignaling(a) || issignaling(b) || (is_unordered && is("fcmps")) ? FE_INVALID : 0};
}

static Answer extreme(Quad a, Quad b) {
    int is_max = current->operation[1] == 'a', takes_nan = is("minimum") || is("maximum");
    int signals = issignaling(a) || issignaling(b);
    Quad result;
    if (isnan(a) || isnan(b)) result = takes_nan || signals ? NAN : isnan(a) ? b : a;
    else result = (a == b ? !!signbit(a) : a < b) == is_max ? b : a;
    int is_loose = !current->is_strict && !takes_nan;
    return (Answer){encode(to, result), signals ? FE_INVALID : 0, 0, is_loose && signals, is_loose};
}

static Answer to_integer(Quad x) {
    int is_signed = !is("fptoui");
    Quad whole = to_whole(x), limit = power(to.bits - is_signed);
    // C lets `lround` be inexact or not, and a narrow `lrint` may have rounded before it found no room.
    Answer answer = {.optional_flags = strstr(current->operation, "round") ? FE_INEXACT : 0};
    if (isnan(x) || whole >= limit || whole < (is_signed ? -limit : 0))
        return (Answer){.flags = FE_INVALID, .optional_flags = current->operation[0] == 'l' ? FE_INEXACT : 0, .is_any_value = 1};
    answer.flags = whole != x ? FE_INEXACT : 0;
    Quad rest = fabsf128(whole);
    for (int i = 3; i >= 0; i--) {
        answer.value.words[i] = rest / power(64 * i);
        rest -= answer.value.words[i] * power(64 * i);
    }
    if (whole < 0) negate(&answer.value);
    return answer;
}

static Answer answer(Lane a, Lane b, Lane c) {
    Quad x[3] = {0};
    if (from.kind == INTEGER) decode_integer(from, is("sitofp"), a, x);
    else x[0] = decode(from, a), x[1] = decode(from, b), x[2] = decode(from, c);
    if (*current->predicate) return compare(x[0], x[1]);
    if (to.kind == INTEGER) return to_integer(x[0]);
    if (current->operation[0] == 'm') return extreme(x[0], x[1]);
    if (!in_library && strstr("floor ceil trunc round roundeven rint nearbyint", current->operation)) {
        Quad whole = to_whole(x[0]);
        int is_inexact = is("rint") && !isnan(x[0]) && whole != x[0];
        return (Answer){encode(to, isnan(x[0]) ? NAN : whole), issignaling(x[0]) ? FE_INVALID : is_inexact ? FE_INEXACT : 0};
    }
    feclearexcept(FLAGS);
    Answer answer = {in_library ? call_library(a, b) : encode(to, compute_to_odd(x, b.bits))};
    answer.flags = fetestexcept(FLAGS);
    // A format that has no `pow` of its own may or may not make a signaling NaN quiet first.
    answer.is_any_value = is("pow") && from.bits == 16 && (issignaling(x[0]) || issignaling(x[1]));
    // IEEE 754 leaves it open whether infinity times zero is invalid if a quiet NaN is added.
    if (current->operands == 3 && isnan(x[2]) && !issignaling(x[2])) answer.optional_flags = FE_INVALID;
    // Arithmetic on pairs of doubles is not IEEE 754's: only its exact results, and no exceptions, are certain.
    if (to.kind == PAIR && !is("fpext") && !in_library) {
        answer.is_any_value = answer.flags != 0 || decode(to, answer.value) != compute(x, b.bits);
        answer.optional_flags = FLAGS;
        answer.is_any_zero = 1;
    }
    return answer;
}

// `fmuladd` may round its product.
static Answer unfused_answer(Lane a, Lane b, Lane c) {
    const struct Case *fused = current;
    current = &(struct Case){.operation = "fmul", .predicate = ""};
    Answer product = answer(a, b, b);
    current = &(struct Case){.operation = "fadd", .predicate = ""};
    Answer sum = answer(product.value, c, c);
    current = fused;
    sum.flags |= product.flags;
    sum.is_any_value |= product.is_any_value;
    return sum;
}

// ---- The comparison

static int has_value(const Answer *right, Lane found) {
    if (right->is_any_value) return 1;
    if (to.kind == INTEGER) {
        for (int bit = 0; bit < to.bits; bit++)
            if (bit_of(&right->value, bit) != bit_of(&found, bit)) return 0;
        return 1;
    }
    Quad wanted = decode(to, right->value), value = decode(to, found);
    if (isnan(wanted)) return isnan(value) && (!current->is_strict || !issignaling(value) || issignaling(wanted));
    return wanted == value && (right->is_any_zero || !signbit(wanted) == !signbit(value));
}

static void flush_subnormals(int is_on) {
#if defined __x86_64__
    __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~0x8040) | (is_on ? 0x8040 : 0));
#elif defined __aarch64__
    __builtin_aarch64_set_fpcr((__builtin_aarch64_get_fpcr() & ~(1 << 24)) | is_on << 24);
#endif
}

// Flushing applies to the formats that the processor computes in, and so to what passes through them.
static int survives_flushing(Lane operand) {
    if (in_library || (from.bits != 16 && to.bits != 16) || is("frem")) return 0;
    if (from.kind == INTEGER || from.bits == 16 || (from.kind == FLOAT && to.kind == BFLOAT)) return 1;
    return !isless(fabsf128(decode(from, operand)), 0x1p-126);
}

static int failures;

static int check(Lane operands[3][3], int mode) {
    Answer answers[2][3];
    int choices = is("fmuladd") ? 2 : 1, may_flush = 1;
    fesetround(mode);
    for (int lane = 0; lane < current->lanes; lane++) {
        Lane a = operands[0][lane], b = operands[1][is("powi") ? 0 : lane], c = operands[2][lane];
#ifdef __powerpc__
        // In qemu 7.2, a NaN spoils the other lanes of a vector's conversion to integers.
        if (to.kind == INTEGER && current->lanes > 1 && !current->is_strict && isnan(decode(from, a))) return 1;
#endif
        answers[0][lane] = answer(a, b, c);
        if (choices == 2) answers[1][lane] = unfused_answer(a, b, c);
        may_flush &= survives_flushing(a);
    }
    for (int flushes = 0; flushes <= may_flush; flushes++) {
        Lane found[3] = {0};
        feclearexcept(FLAGS);
        flush_subnormals(flushes);
        current->function(found, operands[0], operands[1], operands[2]);
        int flags = fetestexcept(FLAGS), is_right = 0, wanted;
        flush_subnormals(0);
        for (int choice = choices - 1; choice >= 0; choice--) {
            int optional = current->is_strict ? 0 : FLAGS, has_values = 1;
            wanted = 0;
            for (int lane = 0; lane < current->lanes; lane++) {
                const Answer *right = &answers[choice][lane];
                wanted |= right->flags, optional |= right->optional_flags, has_values &= has_value(right, found[lane]);
            }
#ifdef __powerpc__
            // In qemu 7.2, an instruction that overflows in one lane reports no underflow in another.
            if (wanted & FE_OVERFLOW && current->lanes > 1) optional |= FE_UNDERFLOW;
#endif
            is_right |= has_values && !((flags ^ wanted) & ~optional);
        }
        if (is_right) continue;
        printf("%s, mode %#x%s: flags %#x for %#x\n", current->name, mode, flushes ? ", flushing" : "", flags, wanted);
        for (int lane = 0; lane < current->lanes; lane++) {
            const Lane *shown[] = {&operands[0][lane], &operands[1][lane], &operands[2][lane], &found[lane], &answers[0][lane].value};
            for (int i = 0; i < COUNT(shown); i++)
                if (i < current->operands || i >= 3)
                    printf("%s%lx:%lx", i == 3 ? " gave " : i == 4 ? " for " : "  ", shown[i]->words[1], shown[i]->words[0]);
            puts("");
        }
        failures++;
        return 0;
    }
    return 1;
}

static void run(void) {
    Lane inputs[MAX_INPUTS], operands[3][3] = {0};
    fesetround(FE_TONEAREST);
    int count = from.kind == INTEGER ? integer_inputs(from, inputs) : float_inputs(from, inputs);
    // Outside a constrained operation, only the formats of 16 bits promise to follow the rounding mode.
    int follows_mode = current->is_strict || (to.bits == 16 && !is("round"));
    // The library keeps pairs of doubles well formed only when rounding to the nearest.
    if (to.kind == PAIR) follows_mode = 0;
    int modes = follows_mode && !*current->predicate && !in_library ? COUNT(MODES) : 1;
    if (in_library) modes = current->is_strict && to.kind != PAIR ? 2 : 1, count = COMBINED;
#ifdef __powerpc__
    // In qemu 7.2, `xsrqpi` rounds toward zero when the mode says downward.
    if (from.kind == QUAD && (strstr(current->operation, "rint") || is("nearbyint")) && modes > 2) modes = 2;
#endif
    // After the combinations of the first inputs come some of all.
    int combinations = current->operands == 1 ? 0 : COMBINED * COMBINED;
    int total = combinations + (*current->predicate ? 0 : count);
    // Vectors are made of the same operations, so they get only some of the inputs.
    int stride = current->lanes == 1 ? 1 : 11;
    for (int first = 0; first < total; first += stride) {
        for (int lane = 0; lane < current->lanes; lane++) {
            int n = (first + lane) % total, is_combined = n < combinations;
            operands[0][lane] = inputs[is_combined ? n / COMBINED : n - combinations];
            operands[1][lane] = inputs[is_combined ? n % COMBINED : 7 * n % count];
            operands[2][lane] = inputs[is_combined ? (n + 3 * (n / COMBINED)) % COMBINED : 13 * n % count];
            if (is("ldexp") || is("powi")) operands[1][lane] = (Lane){.bits = (unsigned)EXPONENTS[n % COMBINED]};
        }
        for (int mode = 0; mode < modes; mode++)
            if (!check(operands, MODES[mode])) return;
    }
}

int main(void) {
    for (current = CASES; current < CASES + COUNT(CASES); current++) {
        from = type_named(current->from);
        to = type_named(current->to);
        in_library = NULL;
        for (int i = 0; i < COUNT(LIBRARY) - (from.kind == PAIR ? 0 : FOR_PAIRS); i++)
            if (is(LIBRARY[i].name)) in_library = &LIBRARY[i];
        run();
    }
    return failures != 0;
}
