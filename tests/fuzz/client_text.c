// Any text is refused as a pattern with a reason, or becomes one of bounded size. As a condition it only gets shorter.
#include "inspector/devtools/debugger/client_text.h"
#include "inspector/devtools/console_input.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    const char *fault = NULL;
    char *pattern = client_text_convert_pattern(text, &fault);
    if ((pattern == NULL) == (fault == NULL)) abort();
    // Letters and digits mean the same in both notations.
    if (text[strspn(text, "abcxyz019")] == '\0' && pattern != NULL && strcmp(pattern, text) != 0) abort();
    free(pattern);

    size_t length = console_input_measure(text);
    char *code = client_text_convert_condition(text, length, &(bool){false});
    if (length > strlen(text) || strlen(code) > length) abort();
    free(code);
    free(text);
    return 0;
}
