// See messages.h.
#include "session/messages.h"

#include "base/descriptor.h"
#include "profiler/output/save.h"
#include "profiler/output/standard_error.h"
#include "profiler/output/text.h"
#include "session/task.h"

#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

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
    for (size_t done = 0; done < length; done += PIPE_BUF) {
        if (!standard_error_writer(data, bytes + done, length - done < PIPE_BUF ? length - done : PIPE_BUF))
            return false;
        task_note_write();
    }
    return true;
}

// Any other failure means that stderr cannot be written.
void session_check_report(TychoStatus status) {
    if (status == TYCHO_ERROR_OUT_OF_MEMORY) session_complain("cannot print the report: not enough memory");
}

void session_flush_output(void) {
    Descriptor errors;
    if (!descriptor_borrow(&errors, STDERR_FILENO)) return;
    Descriptor as_output = {STDOUT_FILENO, errors.device, errors.inode};
    if (!descriptor_is_still_ours(&as_output) || ftrylockfile(stdout) != 0) return;
    fflush(stdout);
    funlockfile(stdout);
}
