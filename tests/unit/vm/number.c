// The quick paths of number conversion, held against libc.
#include "vm/text/number.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 100000 };

static uint64_t next_random(uint64_t *state) {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    return *state ^= *state << 17;
}

static void expect_float_text(double number) {
    char expected[NUMBER_TEXT_SIZE], actual[NUMBER_TEXT_SIZE];
    size_t length = (size_t)snprintf(expected, sizeof expected, "%.14g", number);
    if (strspn(expected, "-0123456789") == length) memcpy(expected + length, ".0", sizeof ".0");
    if (number_format_float(number, actual) != strlen(expected) || strcmp(actual, expected) != 0)
        cr_assert_fail("%a gave %s, not %s", number, actual, expected);
}

Test(number, floats_are_written_as_printf_writes_them) {
    uint64_t state = 1;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t bits = next_random(&state);
        expect_float_text(ldexp((double)(bits >> 11), (int)(bits % 80) - 75));
        expect_float_text(-(double)(bits % 1000000) / 1000);
        expect_float_text(ldexp((double)(bits >> 24), -(int)(bits % 8))); // often a tie in the last digit
    }
}

Test(number, floats_next_to_a_power_of_ten_round_correctly) {
    for (int exponent = -6; exponent <= 16; exponent++) {
        double number = pow(10, exponent) * (1 - 1e-13);
        for (int step = 0; step < 1000; step++) {
            number = nextafter(number, INFINITY);
            expect_float_text(number);
        }
    }
    expect_float_text(0.0);
    expect_float_text(-0.0);
    expect_float_text(-INFINITY);
}

Test(number, integers_of_every_length_survive_a_round_trip) {
    uint64_t state = 2;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t integer = round == 0 ? INT64_MIN : (int64_t)next_random(&state) >> round % 64;
        char expected[NUMBER_TEXT_SIZE], actual[NUMBER_TEXT_SIZE];
        snprintf(expected, sizeof expected, "%" PRId64, integer);
        Value parsed;
        bool is_parsed = number_parse(actual, number_format_integer(integer, actual), &parsed);
        if (strcmp(actual, expected) != 0 || !is_parsed || parsed.tag != TAG_INTEGER || parsed.as.integer != integer)
            cr_assert_fail("%s was written as %s, or read back wrong", expected, actual);
    }
}

Test(number, decimals_are_read_as_strtod_reads_them) {
    uint64_t state = 3;
    for (int round = 0; round < ROUNDS; round++) {
        char text[80];
        uint64_t whole = next_random(&state) >> (24 + round % 40), fraction = next_random(&state) >> (20 + round % 43);
        int length =
            snprintf(text, sizeof text, "%" PRIu64 ".%0*" PRIu64 "e%d", whole, round % 7, fraction, round % 61 - 30);
        Value parsed;
        if (!number_parse(text, (size_t)length, &parsed) || parsed.as.number != strtod(text, NULL))
            cr_assert_fail("%s was read wrong", text);
    }
}

Test(number, only_a_whole_numeral_is_accepted) {
    static const char *const texts[] = {"",    " ",   "-",   ".",    "1e",  "1e+",  "0x",    "0x.", "1 2",
                                        "inf", "nan", "- 1", "1..2", "--1", "0x1p", "1e1.0", "1f",  "-infinity"};
    Value parsed;
    for (size_t index = 0; index < sizeof texts / sizeof *texts; index++)
        cr_expect_not(number_parse(texts[index], strlen(texts[index]), &parsed), "accepted '%s'", texts[index]);
    cr_expect_not(number_parse("1\0", 2, &parsed));
    cr_expect_not(number_parse("1.5\0", 4, &parsed));
}
