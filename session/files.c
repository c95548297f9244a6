// Where a session's files go, what they are called, and what is said when they cannot be written. See session.h.
//
// Thread: any.
#include "base/file_time.h"
#include "profiler/formats/formats.h"
#include "profiler/output/text.h"
#include "session/exec_usage.h"
#include "session/session.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void session_complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_print_line("tycho: ", format, arguments);
    va_end(arguments);
}

// Any other failure is stderr's own.
void session_report_printing(TychoStatus status) {
    if (status == TYCHO_ERROR_OUT_OF_MEMORY) session_complain("cannot print the report: not enough memory");
}

void session_report_save(TychoStatus status, const char *path) {
    if (status == TYCHO_ERROR_IO) {
        session_complain("%s", save_last_error());
    } else if (status != TYCHO_OK) {
        session_complain("cannot write '%s': %s", path, Tycho_StatusMessage(status));
    }
}

__attribute__((format(printf, 1, 2))) static char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length >= 0 ? malloc((size_t)length + 1) : NULL;
    if (text == NULL) return NULL;
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

static const char *separator_after(const char *folder) {
    return folder[strlen(folder) - 1] == '/' ? "" : "/";
}

static bool resolve_folder(char **folder, const char *fallback, const char *working_folder) {
    if (*folder != NULL && (*folder)[0] == '/') return true;
    char *absolute = *folder != NULL ? format_text("%s%s%s", working_folder, separator_after(working_folder), *folder)
                                     : strdup(fallback);
    if (absolute == NULL) return false;
    free(*folder);
    *folder = absolute;
    return true;
}

// Servers change their working folder once they are up.
static bool resolve_folders(Options *options) {
    char working_folder[SAVE_PATH_BYTES];
    const char *here = getcwd(working_folder, sizeof working_folder) != NULL ? working_folder : ".";
    bool has_memory = resolve_folder(&options->diagnostic_folder, here, here);
    ProfileOptions *profiles[] = {&options->cpu, &options->heap};
    for (size_t index = 0; index < sizeof profiles / sizeof *profiles && has_memory; index++) {
        if (!options_write_files(profiles[index])) continue;
        has_memory = resolve_folder(&profiles[index]->folder, options->diagnostic_folder, here);
    }
    return has_memory;
}

static char *join(const char *folder, const char *name) {
    return name[0] == '/' ? strdup(name) : format_text("%s%s%s", folder, separator_after(folder), name);
}

static TychoStatus check_file(const char *folder, const char *name, const char *usual_name) {
    char *path = join(folder, name != NULL ? name : usual_name);
    if (path == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    int error = save_check_path(path);
    free(path);
    return stream_status(error);
}

TychoStatus session_prepare_files(Options *options) {
    if (!options_ask_for_anything(options)) return TYCHO_OK;
    TychoStatus status = resolve_folders(options) ? TYCHO_OK : TYCHO_ERROR_OUT_OF_MEMORY;
    if (status == TYCHO_OK && options_write_files(&options->cpu)) {
        status = check_file(options->cpu.folder, options->cpu.name, "CPU.*.cpuprofile");
    }
    if (status == TYCHO_OK && options_write_files(&options->heap)) {
        status = check_file(options->heap.folder, options->heap.name, "Heap.*.heapprofile");
    }
    if (status == TYCHO_OK && options->snapshot_signal != 0) {
        status = check_file(options->diagnostic_folder, NULL, "Heap.*.heapsnapshot");
    }
    if (status != TYCHO_OK) session_complain("%s", status == TYCHO_ERROR_IO ? save_last_error() : "not enough memory");
    return status;
}

static char *make_node_path(const Session *session, const SessionFile *file) {
    time_t now = time(NULL);
    struct tm date = {0};
    localtime_r(&now, &date);
    return format_text("%s%s%s.%04d%02d%02d.%02d%02d%02d.%d.%u.%03u.%s", file->folder, separator_after(file->folder),
                       file->prefix, date.tm_year + 1900, date.tm_mon + 1, date.tm_mday, date.tm_hour, date.tm_min,
                       date.tm_sec, (int)getpid(), session->number, file->ordinal + 1, file->extension);
}

// An earlier run's file is replaced. One that another process wrote during this run is not.
static bool was_written_in_this_run(const Session *session, const char *path) {
    int64_t exec_start = exec_usage_find_start_time();
    return file_time_written(path) > (exec_start != 0 ? exec_start : session->start_time);
}

// The marks go before the extension, which picks the format.
static char *mark_path(const char *path, const Session *session, const SessionFile *file, bool has_process_mark) {
    char process[24] = "", state[24] = "", ordinal[24] = "";
    if (has_process_mark) snprintf(process, sizeof process, ".pid%d", (int)getpid());
    if (session->number > 0) snprintf(state, sizeof state, ".state%u", session->number + 1);
    if (file->ordinal > 0) snprintf(ordinal, sizeof ordinal, ".%u", file->ordinal + 1);
    const char *extension = strrchr(path, '.');
    if (extension == NULL || strchr(extension, '/') != NULL) extension = path + strlen(path);
    return format_text("%.*s%s%s%s%s", (int)(extension - path), path, process, state, ordinal, extension);
}

static char *make_named_path(const Session *session, const SessionFile *file) {
    char *path = join(file->folder, file->name);
    struct stat status;
    if (path == NULL || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) || strncmp(path, "/dev/std", 8) == 0) {
        return path;
    }
    char *marked = mark_path(path, session, file, session->is_inherited && strstr(path, "${pid}") == NULL);
    if (marked != NULL && was_written_in_this_run(session, marked)) {
        free(marked);
        marked = mark_path(path, session, file, true);
    }
    free(path);
    return marked;
}

char *session_make_path(const Session *session, const SessionFile *file) {
    char *path = file->name != NULL ? make_named_path(session, file) : make_node_path(session, file);
    char expanded[SAVE_PATH_BYTES];
    if (path != NULL && save_expand_path(path, expanded)) {
        free(path);
        path = strdup(expanded);
    }
    if (path == NULL) session_complain("cannot write a profile: not enough memory");
    return path;
}
