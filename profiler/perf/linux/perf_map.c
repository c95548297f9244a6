// Writes the map for `perf`. See perf_map.h.
#include "profiler/perf/perf_map.h"

#include "base/descriptor.h"
#include "base/printf_format.h"
#include "profiler/output/text.h"
#include "profiler/state/profiler.h"
#include "vm/observe/interrupts.h"
#include "vm/observe/jit/jit_reports.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NAME_BYTES = 256, MAX_PATH_BYTES = 512, RANGE_BYTES = 32, WAIT_NANOSECONDS = 100000 };

// `perf` takes each line for a function of its own, so a piece that continues the last one lengthens that line.
typedef struct LastLine {
    uint64_t function_id; // 0 if there is none to continue
    uintptr_t start;
    uintptr_t end;
    off_t offset; // in the file
} LastLine;

typedef struct PerfMap {
    ProfilerPart part;
    Interrupt restart_after_fork;
    LastLine last;
} PerfMap;

// These hold a process id, so that a forked child starts afresh. The first is negative while the file is being emptied.
static atomic_long emptied_by;
static atomic_long complained_by;

// ---- The file ----

// An earlier process may have had this id. No state may add a line before that one's are gone.
static bool empty_once(const Descriptor *file, long process) {
    for (long seen; (seen = atomic_load(&emptied_by)) != process;) {
        if (seen == -process) {
            os_thread_sleep(WAIT_NANOSECONDS);
        } else if (atomic_compare_exchange_strong(&emptied_by, &seen, -process)) {
            bool is_empty = ftruncate(file->number, 0) == 0;
            atomic_store(&emptied_by, is_empty ? process : 0);
            return is_empty;
        }
    }
    return true;
}

// Returns 0 or an errno value. Close `file` either way. It does not wait for the reader of a planted pipe.
static int open_map(Descriptor *file, const char *path, int flags) {
    flags |= O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    struct stat status;
    if (!descriptor_adopt(file, open(path, flags, S_IRUSR | S_IWUSR)) || fstat(file->number, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_nlink != 1) return EEXIST;
    return empty_once(file, getpid()) ? 0 : errno;
}

PRINTF_FORMAT(1, 2) static void complain_once(const char *format, ...) {
    if (atomic_exchange(&complained_by, getpid()) == getpid()) return;
    va_list arguments;
    va_start(arguments, format);
    text_print_line("tycho: ", format, arguments);
    va_end(arguments);
}

// ---- Lines ----

// The size has a fixed width, so that it can be written over.
static size_t format_range(char out[RANGE_BYTES], uintptr_t start, uintptr_t end) {
    return (size_t)snprintf(out, RANGE_BYTES, "%" PRIxPTR " %08" PRIxPTR " ", start, end - start);
}

// Copies at most `limit` bytes of whole characters, none of which can end the line, and returns how many.
static size_t copy_printable(char *out, const char *text, size_t length, size_t limit) {
    size_t used = 0;
    while (used < length) {
        size_t bytes = text_printable_length(text + used, length - used);
        if (used + (bytes > 0 ? bytes : 1) > limit) break;
        memcpy(out + used, bytes > 0 ? text + used : "?", bytes > 0 ? bytes : 1);
        used += bytes > 0 ? bytes : 1;
    }
    return used;
}

static size_t format_function(char *out, Observation *observation, const Prototype *prototype) {
    FunctionDescription function;
    observe_describe_function(observation, prototype, &function);
    const char *name = function.name != NULL ? function.name : function.line == 0 ? "(main chunk)" : "(anonymous)";
    size_t used = copy_printable(out, name, strlen(name), MAX_NAME_BYTES);
    out[used++] = ' ';
    if (function.chunk_name[0] == '@') {
        used += copy_printable(out + used, function.chunk_name + 1, function.chunk_name_length - 1, MAX_PATH_BYTES);
    } else {
        char chunk[LUA_IDSIZE];
        observe_shorten_chunk_name(chunk, function.chunk_name, function.chunk_name_length);
        used += copy_printable(out + used, chunk, strlen(chunk), MAX_PATH_BYTES);
    }
    return used + (size_t)snprintf(out + used, RANGE_BYTES, ":%d", function.line);
}

// One write, so that the lines of several threads do not mix.
static int append_line(const Descriptor *file, Observation *observation, const MachineCode *code, LastLine *last) {
    char line[MAX_NAME_BYTES + MAX_PATH_BYTES + 3 * RANGE_BYTES];
    size_t used = format_range(line, code->address, code->address + code->bytes);
    used += (size_t)snprintf(line + used, RANGE_BYTES, "Lua:%s", code->prototype != NULL ? "" : code->name);
    if (code->prototype != NULL) used += format_function(line + used, observation, code->prototype);
    line[used++] = '\n';
    int error = descriptor_write(file, line, used, DESCRIPTOR_NO_TIMEOUT);
    *last = (LastLine){error == 0 && code->prototype != NULL ? observe_function_id(code->prototype) : 0, code->address,
                       code->address + code->bytes, lseek(file->number, 0, SEEK_CUR) - (off_t)used};
    return error;
}

// Returns false if the line is no longer there, as when someone has removed the file.
static bool lengthen_line(const Descriptor *file, LastLine *last, uintptr_t end) {
    char range[RANGE_BYTES], found[RANGE_BYTES];
    size_t length = format_range(range, last->start, last->end), found_length;
    if (descriptor_read(file, (uint64_t)last->offset, found, length, &found_length) != 0 || found_length != length ||
        memcmp(range, found, length) != 0 || lseek(file->number, last->offset, SEEK_SET) < 0)
        return false;
    last->end = end;
    return descriptor_write(file, range, format_range(range, last->start, end), DESCRIPTOR_NO_TIMEOUT) == 0;
}

// A piece may start on the jump that ended the one before.
static bool try_to_continue(const char *path, const MachineCode *code, LastLine *last) {
    if (code->prototype == NULL || observe_function_id(code->prototype) != last->function_id ||
        code->address < last->start || code->address > last->end)
        return false;
    Descriptor file;
    bool is_done = open_map(&file, path, 0) == 0 && lengthen_line(&file, last, code->address + code->bytes);
    descriptor_close(&file);
    return is_done;
}

// ---- States ----

static void destroy(ProfilerPart *part) {
    PerfMap *map = (PerfMap *)part;
    observe_listen_to_machine_code(map->restart_after_fork.observation, NULL, NULL);
    observe_remove_interrupt(&map->restart_after_fork);
    free(map);
}

static void reset_in_child(ProfilerPart *part) {
    observe_request_interrupt(&((PerfMap *)part)->restart_after_fork);
}

static const PartType part_type = {.destroy = destroy, .reset_in_child = reset_in_child};

static void write_code(lua_State *main_thread, const MachineCode *code) {
    Profiler *profiler = profiler_find(main_thread);
    PerfMap *map = (PerfMap *)profiler_find_part(profiler, &part_type);
    if (map == NULL) return; // the state is closing
    int host_error = errno;
    bool was_cancellable = os_thread_set_cancellable(false);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%ld.map", (long)getpid());
    if (!try_to_continue(path, code, &map->last)) {
        Descriptor file;
        int error = open_map(&file, path, O_APPEND);
        if (error == 0) error = append_line(&file, profiler->observation, code, &map->last);
        descriptor_close(&file);
        if (error == ELOOP || error == EEXIST) {
            complain_once("cannot write %s: it is a link, or not a regular file of this user's", path);
        } else if (error != 0) {
            complain_once("cannot write %s: %s", path, strerror(error));
        }
    }
    os_thread_set_cancellable(was_cancellable);
    errno = host_error;
}

static const MachineCodeListener listener = {write_code};

// The child's map has to name the code that it inherited too. Most children only exec, so this waits until Lua runs.
static void restart_after_fork(Interrupt *interrupt, lua_State *L) {
    (void)L;
    observe_listen_to_machine_code(interrupt->observation, &listener, "a forked child needs its own map for perf");
}

TychoStatus perf_map_start(lua_State *L) {
    Profiler *profiler = profiler_open(L);
    if (profiler_find_part(profiler, &part_type) != NULL) return TYCHO_OK;
    PerfMap *map = profiler != NULL ? calloc(1, sizeof *map) : NULL;
    if (map == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    map->restart_after_fork.run = restart_after_fork;
    observe_add_interrupt(profiler->observation, &map->restart_after_fork);
    profiler_add_part(profiler, &map->part, &part_type);
    observe_listen_to_machine_code(profiler->observation, &listener, "a map for perf was started");
    return TYCHO_OK;
}
