// See message.h.
#include "inspector/target/message.h"

#include "inspector/net/listener.h"
#include "profiler/output/text.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

void inspector_print(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_print_line("", format, arguments);
    va_end(arguments);
}

TychoStatus inspector_report_failure(const char *address, int error) {
    if (address != NULL) {
        inspector_print("tycho: cannot listen on %s: %s", address, listener_describe_error(error));
    } else {
        inspector_print("tycho: cannot start the inspector: %s", strerror(error));
    }
    errno = error;
    return error == ENOMEM ? TYCHO_ERROR_OUT_OF_MEMORY : TYCHO_ERROR_CANNOT_LISTEN;
}
