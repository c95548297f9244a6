#include "cli/report/input/json_reader.h"

#include <criterion/criterion.h>
#include <stdlib.h>

typedef struct Source {
    Failure failure;
    Input input;
    JsonReader json;
    char *bytes;
} Source;

// The text follows `padding` spaces.
static JsonReader *open_source(Source *source, size_t padding, const char *text) {
    size_t length = padding + strlen(text);
    *source = (Source){.bytes = malloc(length + 1)};
    memset(source->bytes, ' ', padding);
    memcpy(source->bytes + padding, text, strlen(text) + 1);
    cr_assert(input_open_memory(&source->input, "a.json", (const uint8_t *)source->bytes, length, &source->failure));
    cr_assert(json_reader_open(&source->json, &source->input));
    return &source->json;
}

static void close_source(Source *source) {
    json_reader_close(&source->json);
    input_close(&source->input);
    free(source->bytes);
}

Test(json_reader, values_are_the_same_wherever_the_buffer_ends) {
    static const char text[] = "{\"k\\u0000\\ud83d\\ude00\\ud800\\n\":[12,345\n,9223372036854775807, 1e3],\"x\":-1.5e1,"
                               "\"y\":[true,{\"a\":null}]}";
    static const char key[] = "k\0\xF0\x9F\x98\x80\xEF\xBF\xBD\n";
    for (size_t inside = 0; inside < sizeof text; inside++) {
        Source source;
        JsonReader *json = open_source(&source, INPUT_BUFFER_BYTES - inside, text);
        uint64_t naturals[5];
        double number = 0;
        cr_assert(json_read_object(json) && json_read_key(json));
        cr_assert(json->length == sizeof key - 1 && memcmp(json->text, key, sizeof key) == 0);
        cr_assert(json_read_array(json) && json_read_naturals(json, naturals, 5) == 4);
        cr_assert(naturals[0] == 12 && naturals[1] == 345 && naturals[2] == INT64_MAX && naturals[3] == 1000);
        cr_assert(json_read_key(json) && json_read_number(json, &number) && number == -15);
        cr_assert(json_read_key(json) && json_read_skip(json) && !json_read_key(json) && json_read_end(json));
        close_source(&source);
    }
}

Test(json_reader, what_is_not_json_is_refused) {
    static const char *const texts[] = {"[1,]",  "[1 2]",   "{\"a\"}",     "{\"a\":1,}", "[}",   "[1.]", "[-]", "[1e]",
                                        "[tru]", "\"\\x\"", "\"\\u12g4\"", "\"a\nb\"",   "[1]]", "[[1]", "\"a", ""};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        Source source;
        JsonReader *json = open_source(&source, 0, texts[i]);
        cr_expect(!(json_read_skip(json) && json_read_end(json)) && source.failure.is_set, "%s", texts[i]);
        close_source(&source);
    }
}

Test(json_reader, naturals_are_never_rounded_or_wrapped) {
    static const char *const texts[] = {"[1,-2,3]", "[1,2.5,3]", "[1,9223372036854775808,3]",
                                        "[1,18446744073709551617,3]"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        Source source;
        JsonReader *json = open_source(&source, 0, texts[i]);
        uint64_t naturals[4];
        cr_expect(json_read_array(json) && json_read_naturals(json, naturals, 4) == 1 && source.failure.is_set);
        close_source(&source);
    }
}
