// See stream.h.
#include "profiler/output/stream.h"

#include "base/standard_streams.h"

#include <errno.h>
#include <stdlib.h>

typedef struct Stream {
    TychoWriter writer;
    void *data;
    Sink sink;
} Stream;

static int pass_to_host(void *context, const char *bytes, size_t length) {
    const Stream *stream = context;
    return stream->writer(stream->data, bytes, length) ? 0 : EIO;
}

TychoStatus stream_to_writer(TychoWriter writer, void *data, SaveWriter write, const void *content) {
    Stream *stream = malloc(sizeof *stream);
    if (stream == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    stream->writer = writer;
    stream->data = data;
    Descriptor standard_error;
    if (writer == NULL) {
        // The host names stderr in this very call, so any file that it has put there is the right one.
        sink_to_descriptor(&stream->sink, &standard_error);
        if (!descriptor_borrow(&standard_error, STANDARD_ERROR)) sink_fail(&stream->sink, EBADF);
    } else {
        sink_to_callback(&stream->sink, pass_to_host, stream);
    }
    write(&stream->sink, content);
    int error = sink_flush(&stream->sink);
    free(stream);
    return stream_status(error);
}

bool stream_collect(void *data, const char *bytes, size_t length) {
    return sink_append_to_memory(data, bytes, length) == 0;
}

TychoStatus stream_status(int error) {
    return error == 0 ? TYCHO_OK : error == ENOMEM ? TYCHO_ERROR_OUT_OF_MEMORY : TYCHO_ERROR_IO;
}

const char *Tycho_GetSaveError(void) {
    return save_last_error();
}
