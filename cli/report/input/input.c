#include "cli/report/input/input.h"

#include "base/files.h"
#include "cli/report/input/terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

bool input_fail(Input *input, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    failure_set_list(input->failure, input->name, format, arguments);
    va_end(arguments);
    input->next = input->end;
    return false;
}

bool input_fail_no_memory(Input *input) {
    return input_fail(input, "not enough memory to read it");
}

static size_t read_memory(Input *input, uint8_t *to, size_t room) {
    size_t count = room < input->memory_left ? room : input->memory_left;
    if (count == 0) return 0;
    memcpy(to, input->memory, count);
    input->memory += count;
    input->memory_left -= count;
    return count;
}

static size_t read_file(Input *input, uint8_t *to, size_t room) {
    int count = gzread(input->file, to, (unsigned)room);
    int system_error = errno, error = Z_OK;
    gzerror(input->file, &error);
    switch (error) {
    case Z_OK: break;
    case Z_ERRNO: return input_fail(input, "%s", strerror(system_error));
    case Z_MEM_ERROR: return input_fail_no_memory(input);
    case Z_BUF_ERROR: return input_fail(input, "the gzipped data is cut short");
    default: return input_fail(input, "the gzipped data is damaged");
    }
    if (input->shows_progress) {
        char task[256];
        snprintf(task, sizeof task, "Reading %s", input->name);
        progress_show(task, (uint64_t)gzoffset(input->file), input->stored_bytes);
    }
    return (size_t)count;
}

bool input_refill(Input *input) {
    if (input_has_failed(input)) return false;
    size_t kept = (size_t)(input->end - input->next), room = INPUT_BUFFER_BYTES - kept;
    input->buffer_offset = input_offset(input);
    memmove(input->buffer, input->next, kept);
    uint8_t *to = input->buffer + kept;
    size_t count = input->file != NULL ? read_file(input, to, room) : read_memory(input, to, room);
    to[count] = 0;
    input->end = to + count;
    input->next = input_has_failed(input) ? input->end : input->buffer;
    return count > 0;
}

bool input_take_rest(Input *input, SinkMemory *bytes) {
    do {
        size_t length = (size_t)(input->end - input->next);
        if (bytes->length + length > INT32_MAX) return input_fail(input, "it is over the limit of 2 GiB");
        if (sink_append_to_memory(bytes, (const char *)input->next, length) != 0) return input_fail_no_memory(input);
        input->next = input->end;
    } while (input_refill(input));
    return !input_has_failed(input);
}

static bool start_reading(Input *input) {
    input->buffer = malloc(INPUT_BUFFER_BYTES + 1);
    if (input->buffer == NULL) return input_fail_no_memory(input);
    input->next = input->end = input->buffer;
    input_refill(input);
    input->shows_progress = true;
    return !input_has_failed(input);
}

bool input_open(Input *input, const char *path, Failure *failure) {
    bool is_standard_input = strcmp(path, "-") == 0;
    *input = (Input){.name = is_standard_input ? "stdin" : path, .failure = failure};
    int descriptor = file_open_for_c_library(is_standard_input ? NULL : path, &input->stored_bytes);
    if (descriptor < 0) return input_fail(input, "%s", strerror(errno));
    input->file = gzdopen(descriptor, "rb");
    if (input->file == NULL) {
        close(descriptor);
        return input_fail_no_memory(input);
    }
    return start_reading(input);
}

bool input_open_memory(Input *input, const char *name, const uint8_t *bytes, size_t length, Failure *failure) {
    *input = (Input){.name = name, .failure = failure, .stored_bytes = length, .memory = bytes, .memory_left = length};
    return start_reading(input);
}

void input_close(Input *input) {
    if (input->file != NULL) gzclose(input->file);
    free(input->buffer);
    *input = (Input){.name = input->name, .failure = input->failure};
}
