// See file_names.h.
#include "session/file_names.h"

#include "base/c_library.h"
#include "base/file_time.h"
#include "base/files.h"
#include "base/standard_streams.h"
#include "profiler/output/save.h"
#include "session/exec_usage.h"
#include "session/messages.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// Returns the descriptor that `name` stands for, or -1.
static int find_stream_number(const char *name) {
    static const char numbered[] = "/dev/fd/";
    if (name == NULL) return -1;
    if (strncmp(name, numbered, strlen(numbered)) == 0) return (int)strtol(name + strlen(numbered), NULL, 10);
    return strcmp(name, "/dev/stdout") == 0 ? STANDARD_OUTPUT : strcmp(name, "/dev/stderr") == 0 ? STANDARD_ERROR : -1;
}

static const struct {
    const char *prefix;
    const char *extension;
    RecorderKind recorder;
} file_kinds[] = {
    [FILE_CPU_PROFILE] = {"CPU", "cpuprofile", RECORDER_CPU},
    [FILE_HEAP_PROFILE] = {"Heap", "heapprofile", RECORDER_HEAP},
    [FILE_WAIT_PROFILE] = {"Wait", "cpuprofile", RECORDER_WAIT},
    [FILE_HEAP_SNAPSHOT] = {"Heap", "heapsnapshot", RECORDER_HEAP},
};

static const ProfileOptions *find_options(const Session *session, RecorderKind recorder) {
    const Options *options = &session->options;
    return recorder == RECORDER_CPU ? &options->cpu : recorder == RECORDER_HEAP ? &options->heap : &options->wait;
}

static const char *find_name(const Session *session, RecorderKind recorder) {
    return recorder == RECORDER_COVERAGE ? session->options.coverage : find_options(session, recorder)->name;
}

bool file_names_check_stream(const Session *session, RecorderKind recorder) {
    const char *name = find_name(session, recorder);
    if (find_stream_number(name) < 0 || descriptor_is_still_ours(&session->streams[recorder])) return true;
    session_complain("cannot write '%s': the program has closed that descriptor", name);
    return false;
}

void file_names_note_streams(Session *session) {
    for (RecorderKind recorder = 0; recorder < RECORDER_COUNT; recorder++)
        descriptor_borrow(&session->streams[recorder], find_stream_number(find_name(session, recorder)));
}

// The pattern is Node's.
static char *make_default_path(const Session *session, const char *folder, FileKind kind, uint32_t ordinal) {
    time_t now = time(NULL);
    struct tm date = {0};
    date_split(now, false, &date);
    char name[128];
    snprintf(name, sizeof name, "%s.%04d%02d%02d.%02d%02d%02d.%d.%u.%03u.%s", file_kinds[kind].prefix,
             date.tm_year + 1900, date.tm_mon + 1, date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec, (int)getpid(),
             session->number, ordinal + 1, file_kinds[kind].extension);
    return path_join(folder, name);
}

// An earlier run's file is replaced. One that another process wrote during this run is not.
static bool was_written_in_this_run(const Session *session, const char *path) {
    int64_t exec_start = exec_usage_find_start_time();
    return file_time_written(path) > (exec_start != 0 ? exec_start : session->start_unix_nanoseconds);
}

// They go before the extension, which picks the format.
static char *add_suffixes(const char *path, const Session *session, uint32_t ordinal, bool names_process) {
    char process[24] = "", state[24] = "", count[24] = "";
    if (names_process) snprintf(process, sizeof process, ".pid%d", (int)getpid());
    if (session->number > 0) snprintf(state, sizeof state, ".state%u", session->number + 1);
    if (ordinal > 0) snprintf(count, sizeof count, ".%u", ordinal + 1);
    const char *extension = strrchr(path, '.');
    if (extension == NULL || strchr(extension, '/') != NULL) extension = path + strlen(path);
    size_t size = strlen(path) + sizeof process + sizeof state + sizeof count;
    char *result = malloc(size);
    if (result == NULL) return NULL;
    snprintf(result, size, "%.*s%s%s%s%s", (int)(extension - path), path, process, state, count, extension);
    return result;
}

static char *make_named_path(const Session *session, const ProfileOptions *options, uint32_t ordinal) {
    char *path = path_join(options->folder, options->name);
    FileStatus status;
    if (path == NULL || find_stream_number(path) >= 0 ||
        (file_read_status(path, &status) == 0 && status.type != ENTRY_REGULAR)) {
        return path;
    }
    char *distinct = add_suffixes(path, session, ordinal, session->is_inherited && strstr(path, "${pid}") == NULL);
    if (distinct != NULL && was_written_in_this_run(session, distinct)) {
        free(distinct);
        distinct = add_suffixes(path, session, ordinal, true);
    }
    free(path);
    return distinct;
}

// Takes over `path`, which is NULL if there was no memory for it.
static char *expand_or_complain(char *path) {
    char expanded[SAVE_PATH_BYTES];
    if (path != NULL && save_expand_path(path, expanded)) {
        free(path);
        path = strdup(expanded);
    }
    if (path == NULL) session_complain("cannot write a profile: not enough memory");
    return path;
}

char *file_names_make_path(const Session *session, FileKind kind, uint32_t ordinal) {
    if (kind == FILE_HEAP_SNAPSHOT) {
        return expand_or_complain(make_default_path(session, session->options.diagnostic_folder, kind, ordinal));
    }
    const ProfileOptions *options = find_options(session, file_kinds[kind].recorder);
    if (!file_names_check_stream(session, file_kinds[kind].recorder)) return NULL;
    return expand_or_complain(options->name != NULL ? make_named_path(session, options, ordinal)
                                                    : make_default_path(session, options->folder, kind, ordinal));
}
