// Any text is refused with a reason, or is a request whose parameters can be read.
#include "inspector/devtools/request_reader.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const RequestReader *reader = tycho_open_request_library_2(&(PrivateLibraryContext){false, malloc, free});
    Request request = reader->parse((const char *)data, size);
    if (request.error != ERROR_NONE) {
        if (request.reason == NULL) abort();
    } else {
        if (!request.has_id || strlen(request.method) >= size) abort();
        Parameter value = reader->find_parameter(&request, "expression");
        if ((value.type == PARAMETER_TEXT) != (value.text != NULL)) abort();
        if (value.text != NULL && strlen(value.text) >= size) abort();
        if (value.flag && value.type != PARAMETER_FLAG) abort();
        Parameter inner = reader->find_parameter(&request, "arguments.1.value");
        if ((inner.type == PARAMETER_TEXT) != (inner.text != NULL)) abort();
    }
    reader->release(&request);
    return 0;
}
