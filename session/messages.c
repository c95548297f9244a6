// See messages.h.
#include "session/messages.h"

#include "base/standard_streams.h"
#include "profiler/output/save.h"
#include "profiler/output/standard_error.h"
#include "profiler/output/text.h"
#include "session/task.h"

#include <stdarg.h>

void session_complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_print_line("tycho: ", format, arguments);
    va_end(arguments);
}

void session_check_save(TychoStatus status, const char *path) {
    if (status == TYCHO_ERROR_IO) {
        session_complain("%s", save_last_error());
    } else if (status != TYCHO_OK) {
        session_complain("cannot write '%s': %s", path, Tycho_StatusMessage(status));
    }
}

// In small pieces, so that a slow reader shows as progress.
bool session_write_report(void *data, const char *bytes, size_t length) {
    for (size_t done = 0; done < length; done += STREAM_PIECE_BYTES) {
        if (!standard_error_writer(data, bytes + done,
                                   length - done < STREAM_PIECE_BYTES ? length - done : STREAM_PIECE_BYTES))
            return false;
        task_note_write();
    }
    return true;
}

// Any other failure means that stderr cannot be written.
void session_check_report(TychoStatus status) {
    if (status == TYCHO_ERROR_OUT_OF_MEMORY) session_complain("cannot print the report: not enough memory");
}
