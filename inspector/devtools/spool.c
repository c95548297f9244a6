// See spool.h.
#include "inspector/devtools/spool.h"

#include "base/files.h"

int spool_open(Spool *spool) {
    *spool = (Spool){0};
    return file_open_temporary(&spool->file);
}

int spool_write(Spool *spool, const char *bytes, size_t length) {
    int error = descriptor_write(&spool->file, bytes, length, DESCRIPTOR_NO_TIMEOUT);
    if (error == 0) spool->written_bytes += length;
    return error;
}

int spool_read(Spool *spool, char *out, size_t capacity, size_t *out_length) {
    uint64_t left = spool->written_bytes - spool->read_bytes;
    int error = descriptor_read(&spool->file, spool->read_bytes, out, left < capacity ? left : capacity, out_length);
    spool->read_bytes += *out_length;
    return error;
}

void spool_close(Spool *spool) {
    descriptor_close(&spool->file);
}
