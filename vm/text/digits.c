// Decimal digits by integer arithmetic. See digits.h.
//
// Thread: any. A double is a 53-bit integer over a power of two, and 10^22 is below 2^74, so scaling one by a power of
// ten is exact in 128 bits and rounds as printf does, with ties to even.
#include "vm/text/digits.h"

#include "base/c_library.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_POWER = 19, MAX_DECIMALS = 22, MAX_SIGNIFICANT = 17, FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };

// clang-format off
static const uint64_t powers_of_ten[MAX_POWER + 1] = {
    1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000, 100000000000,
    1000000000000, 10000000000000, 100000000000000, 1000000000000000, 10000000000000000, 100000000000000000,
    1000000000000000000, 10000000000000000000U};

static const char digit_pairs[] =
    "00010203040506070809" "10111213141516171819" "20212223242526272829" "30313233343536373839" "40414243444546474849"
    "50515253545556575859" "60616263646566676869" "70717273747576777879" "80818283848586878889" "90919293949596979899";
// clang-format on

char *digits_unsigned(char *end, uint64_t value) {
    for (; value >= 100; value /= 100) memcpy(end -= 2, &digit_pairs[value % 100 * 2], 2);
    if (value >= 10) return memcpy(end - 2, &digit_pairs[value * 2], 2);
    *--end = (char)('0' + value);
    return end;
}

char *digits_signed(char *end, int64_t value) {
    char *start = digits_unsigned(end, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
    if (value < 0) *--start = '-';
    return start;
}

static bool point_is_dot(void) {
    return locale_decimal_mark()[0] == '.';
}

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static int binary_exponent(double value) {
    return (int)(bits_of(value) >> FRACTION_BITS & 0x7FF) - EXPONENT_BIAS;
}

// Rounds |value| * 10^decimals to an integer. Returns false if that cannot be done exactly here.
static bool scale(double value, int decimals, uint64_t *scaled) {
    *scaled = 0;
    if (decimals < 0 || decimals > MAX_DECIMALS) return false;
    if (value == 0) return true;
    int shift = FRACTION_BITS - binary_exponent(value);
    if (shift < 1 || shift > 127) return false;
    uint64_t leading_bit = UINT64_C(1) << FRACTION_BITS;
    __uint128_t product = (bits_of(value) & (leading_bit - 1)) | leading_bit;
    product *= powers_of_ten[decimals < MAX_POWER ? decimals : MAX_POWER];
    if (decimals > MAX_POWER) product *= powers_of_ten[decimals - MAX_POWER];

    __uint128_t whole = product >> shift, fraction = product << (128 - shift), half = (__uint128_t)1 << 127;
    whole += fraction > half || (fraction == half && (whole & 1));
    *scaled = (uint64_t)whole;
    return whole <= UINT64_MAX;
}

// Writes scaled / 10^decimals.
static char *write_scaled(char *end, uint64_t scaled, int decimals) {
    if (decimals == 0) return digits_unsigned(end, scaled);
    uint64_t whole = decimals <= MAX_POWER ? scaled / powers_of_ten[decimals] : 0;
    char *start = digits_unsigned(end, whole ? scaled - whole * powers_of_ten[decimals] : scaled);
    while (end - start < decimals) *--start = '0';
    *--start = '.';
    return digits_unsigned(start, whole);
}

char *digits_fixed(char *end, double value, int decimals) {
    uint64_t scaled;
    return scale(value, decimals, &scaled) && point_is_dot() ? write_scaled(end, scaled, decimals) : NULL;
}

char *digits_general(char *end, double value, int significant) {
    if (significant < 1 || significant > MAX_SIGNIFICANT) return NULL;
    double magnitude = fabs(value);
    // Outside this range, %g writes an exponent.
    if (!(magnitude < (double)powers_of_ten[significant]) || (magnitude < 1e-4 && magnitude != 0)) return NULL;
    if (magnitude == (double)(int64_t)magnitude) return digits_unsigned(end, (uint64_t)(int64_t)magnitude);

    // 1233 / 4096 is just under log10(2), so this is the decimal exponent or one less.
    int exponent = (binary_exponent(value) + 4096) * 1233 / 4096 - 1233;
    int decimals = significant - 1 - exponent;
    uint64_t scaled;
    for (;; decimals--) {
        if (!scale(value, decimals, &scaled)) return NULL;
        if (scaled < powers_of_ten[significant]) break;
    }
    for (; decimals >= 4 && scaled % 10000 == 0; decimals -= 4) scaled /= 10000;
    for (; decimals > 0 && scaled % 10 == 0; decimals--) scaled /= 10;
    return point_is_dot() ? write_scaled(end, scaled, decimals) : NULL;
}
