// See standard_error.h.
#include "profiler/output/standard_error.h"

#include "base/standard_streams.h"
#include "base/thread.h"

#include <errno.h>
#include <stdatomic.h>

static Descriptor remembered;
static atomic_bool is_remembered;

static void remember(void) {
    descriptor_borrow(&remembered, STANDARD_ERROR);
    is_remembered = true;
}

void standard_error_remember(void) {
    static Once once;
    once_run(&once, remember);
}

int standard_error_write(const char *bytes, size_t length, int timeout_milliseconds) {
    Descriptor file;
    if (!descriptor_borrow(&file, STANDARD_ERROR)) return EBADF;
    if (is_remembered && !descriptor_is_still_ours(&remembered) && !standard_error_is_for_messages(&file)) return EBADF;
    return descriptor_write(&file, bytes, length, timeout_milliseconds);
}

bool standard_error_writer(void *data, const char *bytes, size_t length) {
    (void)data;
    return standard_error_write(bytes, length, DESCRIPTOR_NO_TIMEOUT) == 0;
}
