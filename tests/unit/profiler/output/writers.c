// The sink, the JSON writer and the text helpers.
#include "profiler/output/json.h"
#include "profiler/output/text.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static Sink sink;
static SinkMemory memory;

static void open_sink(void) {
    sink_to_memory(&sink, &memory);
}
static void close_sink(void) {
    free(memory.bytes);
}

// Returns what was written since the last call.
static const char *take(void) {
    cr_assert_eq(sink_flush(&sink), 0);
    memory.length = 0;
    return memory.bytes;
}

TestSuite(writers, .init = open_sink, .fini = close_sink);

Test(writers, output_longer_than_the_buffer_arrives_whole) {
    enum { LENGTH = 3 * SINK_BUFFER_BYTES + 5 };
    sink_format(&sink, "%*s", LENGTH, "end");
    sink_repeat(&sink, 'x', LENGTH);
    const char *text = take();
    cr_expect_eq(strlen(text), 2 * LENGTH);
    cr_expect_eq(strstr(text, " endx"), text + LENGTH - 4);
}

static int refuse(void *calls, const char *bytes, size_t length) {
    (void)bytes, (void)length;
    ++*(int *)calls;
    return ENOSPC;
}

Test(writers, the_first_failure_sticks) {
    int calls = 0;
    sink_to_callback(&sink, refuse, &calls);
    sink_repeat(&sink, 'x', (size_t)4 * SINK_BUFFER_BYTES);
    sink_fail(&sink, ENOMEM);
    cr_expect_eq(sink_flush(&sink), ENOSPC);
    cr_expect_eq(calls, 1);
}

Test(writers, json_gets_its_commas_and_exact_integers) {
    Json json = {.sink = &sink};
    json_begin_object(&json);
    json_begin_array(json_key(&json, "a"));
    json_integer(&json, INT64_MIN);
    json_unsigned(&json, UINT64_MAX);
    json_begin_array(&json);
    json_end_array(&json);
    json_decimal(&json, -0.25, 3);
    json_end_array(&json);
    json_boolean(json_key(&json, "b"), false);
    json_string(json_key(&json, "c"), NULL);
    json_end_object(&json);
    cr_expect_str_eq(take(), "{\"a\":[-9223372036854775808,18446744073709551615,[],-0.250],\"b\":false,\"c\":\"\"}");
}

Test(writers, json_strings_are_ascii_whatever_goes_in) {
    static const char *const cases[][2] = {
        {"\"\\\n\t\x7F", "\\\"\\\\\\n\\u0009\\u007f"},
        {"\xC3\xA9\xE2\x82\xAC\xF0\x9F\x8C\x99", "\\u00e9\\u20ac\\ud83c\\udf19"},
        {"\xC0\xAF", "\\ufffd\\ufffd"},                       // overlong
        {"\xED\xA0\x80", "\\ufffd\\ufffd\\ufffd"},            // a surrogate
        {"\xF4\x90\x80\x80", "\\ufffd\\ufffd\\ufffd\\ufffd"}, // past U+10FFFF
        {"\xE2\x82z\xE2", "\\ufffd\\ufffdz\\ufffd"},          // cut short
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        json_escape(&sink, cases[i][0], strlen(cases[i][0]));
        cr_expect_str_eq(take(), cases[i][1]);
    }
    json_escape(&sink, "a\0b", 3);
    cr_expect_str_eq(take(), "a\\u0000b");
}

Test(writers, printed_text_cannot_steer_a_terminal) {
    const char *text = "a\tb\n\x1B[2J\xC3\xA9\xFF";
    text_write_printable(&sink, text, strlen(text));
    cr_expect_str_eq(take(), "a b" TEXT_REPLACEMENT TEXT_REPLACEMENT "[2J\xC3\xA9" TEXT_REPLACEMENT);
    cr_expect_eq(text_printable_length("\xC2\x9B", 2), 0, "an eight-bit control sequence introducer");
}

Test(writers, long_text_is_cut_between_characters) {
    cr_expect_eq(text_write_limited(&sink, "\xC3\xA9\xC3\xA9\xC3\xA9\xC3\xA9\xC3\xA9\xC3\xA9", 5), 5);
    cr_expect_str_eq(take(), "\xC3\xA9\xC3\xA9...");
    cr_expect_eq(text_write_limited(&sink, "fits", 4), 4);
    cr_expect_str_eq(take(), "fits");
}

Test(writers, quantities_round_into_the_next_digit_or_unit) {
    cr_expect_str_eq(text_decimal(0.996, 2).text, "1.00");
    cr_expect_str_eq(text_decimal(-0.001, 2).text, "0.00");
    cr_expect_str_eq(text_decimal(3.05, 2).text, "3.05");
    cr_expect_str_eq(text_decimal(NAN, 0).text, "0");
    cr_expect_str_eq(text_percent(1, 8).text, "12.5%");
    cr_expect_str_eq(text_percent(0, 0).text, "0.0%");
    cr_expect_str_eq(text_bytes(1023).text, "1023 B");
    cr_expect_str_eq(text_bytes(1536 * 1024).text, "1.5 MiB");
    cr_expect_str_eq(text_duration(999).text, "999 ns");
    cr_expect_str_eq(text_duration(999700).text, "1.00 ms");
    cr_expect_str_eq(text_duration(12340000).text, "12.3 ms");
    cr_expect_str_eq(text_duration(7200e9).text, "7200 s");
}
