// Carries out --cpu-prof, --cpu-prof-signal and --cpu-top. See recorder.h.
#include "profiler/cpu/cpu_profiler.h"
#include "profiler/cpu/machine_tree.h"
#include "profiler/stacks/code_map.h"
#include "session/file_names.h"
#include "session/messages.h"
#include "session/recorder.h"

#include <stdlib.h>

// Under the session's lock, and read-only once the session has stopped.
typedef struct CpuRun {
    CpuRecording *recording;  // NULL if there is none
    TychoCpuProfile *profile; // made when the session stops; NULL if there was no memory
    bool was_stopped;
} CpuRun;

typedef struct CpuSession {
    CpuProfiler *profiler;
    CpuRun whole_run;
    CpuRun since_signal;
    uint32_t file_count; // likewise
} CpuSession;

static TychoStatus begin_recording(const Session *session, lua_State *L, bool is_saved, CpuRun *run) {
    TychoCpuOptions options = {
        .size = sizeof options,
        .interval_microseconds = (uint32_t)session->options.cpu.interval,
        .max_samples = is_saved ? 0 : 1, // --cpu-top reads only the tree, so its memory stays flat
        .split_by_calling_line = session->options.cpu_splits_lines,
        .is_native = session->options.cpu_is_native,
    };
    return cpu_profiler_start(session->cpu->profiler, L, &options, &run->recording);
}

static TychoStatus check_start(TychoStatus status) {
    if (status != TYCHO_OK) session_complain("cannot start the CPU profiler: %s", Tycho_StatusMessage(status));
    return status;
}

static TychoStatus start(Session *session, lua_State *L) {
    const ProfileOptions *options = &session->options.cpu;
    if (session->options.cpu_is_native) session->profiler->prefers_native_cpu = true;
    if (!options_write_files(options) && options->top_count == 0) return TYCHO_OK;
    CpuSession *cpu = session->cpu = calloc(1, sizeof *cpu);
    if (cpu != NULL) cpu->profiler = cpu_profiler_open(session->profiler);
    if (cpu == NULL || cpu->profiler == NULL) return check_start(TYCHO_ERROR_OUT_OF_MEMORY);
    if (options->top_count > 0) code_map_keep_sources(session->profiler->code_map);
    if (!options->is_enabled && options->top_count == 0) return TYCHO_OK;
    return check_start(begin_recording(session, L, options->is_enabled, &cpu->whole_run));
}

// Without the lock. Returns whether there is a profile.
static bool complete_profile(TychoCpuProfile *profile) {
    if (profile == NULL) session_complain("cannot finish the CPU profile: not enough memory");
    if (profile != NULL) machine_tree_name(profile);
    return profile != NULL;
}

static void save(const Session *session, TychoCpuProfile *profile, uint32_t ordinal) {
    char *path = complete_profile(profile) ? file_names_make_path(session, FILE_CPU_PROFILE, ordinal) : NULL;
    if (path != NULL) session_check_save(Tycho_SaveCpuProfile(profile, path), path);
    free(path);
}

static void handle_signal(Session *session, int signal_number) {
    if (signal_number != session->options.cpu.signal) return;
    CpuSession *cpu = session->cpu;
    CpuRun *run = &cpu->since_signal;
    mutex_lock(&session->lock);
    if (session->has_stopped || session->is_closed) {
        mutex_unlock(&session->lock);
    } else if (run->recording == NULL) {
        TychoStatus status = begin_recording(session, NULL, true, run);
        mutex_unlock(&session->lock);
        check_start(status);
    } else {
        TychoCpuProfile *profile = NULL;
        uint32_t ordinal = cpu->file_count;
        if (cpu_profiler_finish(cpu->profiler, NULL, run->recording, &profile) == TYCHO_OK) {
            cpu_profiler_discard(cpu->profiler, run->recording);
            run->recording = NULL;
            cpu->file_count++;
        }
        mutex_unlock(&session->lock);
        save(session, profile, ordinal);
        Tycho_DeleteCpuProfile(profile);
    }
}

static void stop_run(const CpuSession *cpu, lua_State *L, CpuRun *run) {
    run->was_stopped = run->recording != NULL;
    if (run->was_stopped) cpu_profiler_finish(cpu->profiler, L, run->recording, &run->profile);
}

static void stop(Session *session, lua_State *L) {
    CpuSession *cpu = session->cpu;
    if (cpu == NULL) return;
    stop_run(cpu, L, &cpu->whole_run);
    stop_run(cpu, L, &cpu->since_signal);
}

static void save_files(const Session *session) {
    const CpuSession *cpu = session->cpu;
    if (cpu == NULL) return;
    uint32_t ordinal = cpu->file_count;
    if (session->options.cpu.is_enabled) save(session, cpu->whole_run.profile, ordinal++);
    if (cpu->since_signal.was_stopped) save(session, cpu->since_signal.profile, ordinal);
}

static void print_report(const Session *session) {
    uint32_t top_count = (uint32_t)session->options.cpu.top_count;
    if (top_count == 0 || !complete_profile(session->cpu->whole_run.profile)) return;
    session_check_report(Tycho_DumpCpuReport(session->cpu->whole_run.profile, top_count, session_write_report, NULL));
}

static void reset_in_child(Session *session) {
    if (session->cpu != NULL) session->cpu->file_count = 0;
}

static void detach(Session *session) {
    const CpuSession *cpu = session->cpu;
    if (cpu == NULL) return;
    if (cpu->whole_run.recording != NULL) cpu_profiler_discard(cpu->profiler, cpu->whole_run.recording);
    if (cpu->since_signal.recording != NULL) cpu_profiler_discard(cpu->profiler, cpu->since_signal.recording);
}

static void destroy(Session *session) {
    if (session->cpu == NULL) return;
    Tycho_DeleteCpuProfile(session->cpu->whole_run.profile);
    Tycho_DeleteCpuProfile(session->cpu->since_signal.profile);
    free(session->cpu);
}

const Recorder cpu_flags_recorder = {
    .start = start,
    .handle_signal = handle_signal,
    .stop = stop,
    .save_files = save_files,
    .print_report = print_report,
    .reset_in_child = reset_in_child,
    .detach = detach,
    .destroy = destroy,
};
