// Any text is refused in one line, or gives options that survive being written and read again.
#include "cli/options.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    Options options = {0}, again = {0};
    OptionsError error;
    if (options_read_text(&options, text, &error) && options_check(&options, &error)) {
        char *written = options_write_text(&options);
        bool is_read = options_read_text(&again, written, &error);
        char *rewritten = options_write_text(&again);
        if (!is_read || strcmp(written, rewritten) != 0) abort();
        free(written);
        free(rewritten);
    } else if (error.message[0] == '\0' || strchr(error.message, '\n') != NULL) {
        abort();
    }
    options_release(&options);
    options_release(&again);
    free(text);
    return 0;
}
