// See standard_streams.h.
#include "base/standard_streams.h"

#include "base/host_process.h"
#include "base/windows/win32.h"

#include <errno.h>
#include <stdio.h>

// A new file never becomes a standard handle by chance.
bool standard_error_is_for_messages(const Descriptor *errors) {
    (void)errors;
    return true;
}

// Two handles to one console or pipe cannot be matched, so only two kinds of file count as apart. A killed thread may
// hold the stream's lock.
void standard_output_flush_if_shared(void) {
    if (os_has_killed_other_threads()) return;
    if (GetFileType(GetStdHandle(STD_OUTPUT_HANDLE)) == GetFileType(GetStdHandle(STD_ERROR_HANDLE))) fflush(stdout);
}

bool standard_stream_takes_control_codes(int number) {
    HANDLE console = win32_handle_of(&(Descriptor){.number = number});
    DWORD mode;
    return GetConsoleMode(console, &mode) && SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

int standard_stream_write(int number, const char *bytes, size_t length) {
    return descriptor_write(&(Descriptor){.number = number}, bytes, length, DESCRIPTOR_NO_TIMEOUT);
}
