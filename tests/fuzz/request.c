// Any text is refused with a reason, or is a request whose parameters can be read.
#include "inspector/devtools/request.h"
#include "inspector/devtools/cjson_library.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!cjson_library_load()) abort();
    Request request = request_parse((const char *)data, size);
    if (request.error != ERROR_NONE) {
        if (request.reason == NULL) abort();
    } else {
        const char *text = NULL;
        double number = 0;
        if (!request.has_id || strlen(request.method) >= size) abort();
        bool may_be_text = request_get_text(&request, "expression", &text);
        bool may_be_number = request_get_number(&request, "expression", &number);
        if (text != NULL && (!may_be_text || may_be_number || strlen(text) >= size)) abort();
        bool flag = false;
        bool may_be_flag = request_get_flag(&request, "expression", &flag);
        if (flag && (!may_be_flag || may_be_text || may_be_number)) abort();
    }
    request_release(&request);
    return 0;
}
