// Fuzzes the profiler's flags, both as one text and as words, which are the input's lines.
//
// Any input is refused in one line, or gives options that survive being copied, written and read again.
#include "session/options.h"

#include <stdlib.h>
#include <string.h>

static void check_round_trip(const Options *options) {
    Options copy, again = {0};
    OptionsError error;
    if (!options_copy(&copy, options)) abort();
    char *written = options_write_text(&copy);
    if (!options_read_text(&again, written, &error) || !options_check(&again, &error)) abort();
    char *rewritten = options_write_text(&again);
    if (strcmp(written, rewritten) != 0 || options_need_session(options) != options_need_session(&again)) abort();
    free(written);
    free(rewritten);
    options_release(&copy);
    options_release(&again);
}

static bool read_lines(Options *options, char *text, OptionsError *error) {
    char *rest = NULL;
    for (const char *word = strtok_r(text, "\n", &rest); word != NULL;) {
        const char *next = strtok_r(NULL, "\n", &rest);
        int count = options_read_flag(options, word, next, error);
        if (count == 0) return false;
        word = count == 2 ? strtok_r(NULL, "\n", &rest) : next;
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    for (int as_lines = 0; as_lines <= 1; as_lines++) {
        Options options = {0};
        OptionsError error;
        bool is_read = as_lines ? read_lines(&options, text, &error) : options_read_text(&options, text, &error);
        if (is_read && options_check(&options, &error))
            check_round_trip(&options);
        else if (error.message[0] == '\0' || strchr(error.message, '\n') != NULL)
            abort();
        options_release(&options);
    }
    free(text);
    return 0;
}
