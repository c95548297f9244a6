// Formats quantities with integer arithmetic, and checks UTF-8. See text.h.
#include "profiler/output/text.h"

#include "profiler/output/save.h"
#include "profiler/output/standard_error.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static Quantity with_unit(double number, int decimals, const char *unit) {
    uint64_t scale = 1;
    for (int i = 0; i < decimals; i++) scale *= 10;
    double size = isnan(number) ? 0 : fmin(fabs(number), 1e19);
    uint64_t whole = (uint64_t)size;
    uint64_t fraction = (uint64_t)llround((size - (double)whole) * (double)scale);
    if (fraction >= scale) {
        whole++;
        fraction = 0;
    }
    const char *sign = number < 0 && (whole > 0 || fraction > 0) ? "-" : "";
    // Adding the scale gives the fraction its leading zeros, behind a 1 that the point then replaces.
    char tail[12] = "";
    if (decimals > 0) {
        snprintf(tail, sizeof tail, "%" PRIu32, (uint32_t)(scale + fraction));
        tail[0] = '.';
    }
    Quantity quantity;
    snprintf(quantity.text, sizeof quantity.text, "%s%" PRIu64 "%s%s", sign, whole, tail, unit);
    return quantity;
}

Quantity text_decimal(double number, int decimals) {
    return with_unit(number, decimals, "");
}

Quantity text_percent(double part, double whole) {
    return with_unit(whole > 0 ? 100 * part / whole : 0, 1, "%");
}

Quantity text_bytes(double bytes) {
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB"};
    size_t unit = 0;
    for (; unit < 4 && fabs(bytes) >= 1024; unit++) bytes /= 1024;
    return with_unit(bytes, unit == 0 ? 0 : 1, units[unit]);
}

Quantity text_duration(double nanoseconds) {
    static const char *const units[] = {" ns", " us", " ms", " s"};
    size_t unit = 0;
    double amount = nanoseconds;
    for (; unit < 3 && amount >= 999.5; unit++) amount /= 1000;
    int decimals = unit == 0 || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
    return with_unit(amount, decimals, units[unit]);
}

size_t text_character_length(const char *bytes, size_t length) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = (uint8_t)bytes[0];
    if (lead < 0x80) return 1;
    size_t count = lead < 0xC0 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF8 ? 4 : 0;
    if (count == 0 || count > length) return 0;
    uint32_t code = lead & (0x7FU >> count);
    for (size_t i = 1; i < count; i++) {
        if (((uint8_t)bytes[i] & 0xC0) != 0x80) return 0;
        code = code << 6 | ((uint8_t)bytes[i] & 0x3F);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[count] || code > 0x10FFFF || is_surrogate ? 0 : count;
}

size_t text_printable_length(const char *bytes, size_t length) {
    const uint8_t *at = (const uint8_t *)bytes;
    size_t count = text_character_length(bytes, length);
    if (count == 1 && (at[0] < 0x20 || at[0] == 0x7F)) return 0;
    if (count == 2 && at[0] == 0xC2 && at[1] < 0xA0) return 0;                   // U+0080 to U+009F
    if (count == 3 && at[0] == 0xEF && at[1] == 0xBF && at[2] >= 0xBE) return 0; // U+FFFE and U+FFFF
    return count;
}

// Writes the first character of `text` and returns how many bytes it took.
static size_t write_character(Sink *sink, const char *text, size_t length) {
    size_t count = text_printable_length(text, length);
    if (count > 0) {
        sink_write(sink, text, count);
        return count;
    }
    sink_text(sink, text[0] == '\t' ? " " : TEXT_REPLACEMENT);
    return 1;
}

void text_write_printable(Sink *sink, const char *text, size_t length) {
    for (size_t at = 0; at < length;) at += write_character(sink, text + at, length - at);
}

size_t text_count_characters(const char *text) {
    size_t characters = 0;
    for (size_t at = 0, length = strlen(text); at < length; characters++) {
        size_t count = text_printable_length(text + at, length - at);
        at += count > 0 ? count : 1;
    }
    return characters;
}

size_t text_write_limited(Sink *sink, const char *text, size_t limit) {
    size_t characters = text_count_characters(text);
    size_t dots = characters <= limit ? 0 : limit < 3 ? limit : 3;
    size_t kept = characters <= limit ? characters : limit - dots;
    for (size_t i = 0, at = 0, length = strlen(text); i < kept; i++) {
        at += write_character(sink, text + at, length - at);
    }
    sink_repeat(sink, '.', dots);
    return kept + dots;
}

void text_write_indent(Sink *sink, uint32_t depth) {
    enum { DEEPEST = 64 };
    sink_repeat(sink, ' ', (size_t)2 * (depth < DEEPEST ? depth : DEEPEST));
    if (depth > DEEPEST) sink_format(sink, "[depth %" PRIu32 "] ", depth);
}

static int print_bytes(void *context, const char *bytes, size_t length) {
    (void)context;
    return standard_error_write(bytes, length, DESCRIPTOR_NO_TIMEOUT);
}

void text_print_line(const char *prefix, const char *format, va_list arguments) {
    char line[SAVE_PATH_BYTES + 256];
    vsnprintf(line, sizeof line, format, arguments);
    Sink sink;
    sink_to_callback(&sink, print_bytes, NULL);
    sink_text(&sink, prefix);
    text_write_printable(&sink, line, strlen(line));
    sink_byte(&sink, '\n');
    sink_flush(&sink);
}

bool text_read_decimal(const char *text, uint64_t limit, uint64_t *out) {
    uint64_t number = 0;
    for (const char *digit = text; *digit != '\0'; digit++) {
        if (*digit < '0' || *digit > '9' || number > limit / 10) return false;
        number = number * 10 + (uint64_t)(*digit - '0');
    }
    *out = number;
    return text[0] != '\0' && number <= limit;
}
