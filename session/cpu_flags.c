// Carries out --cpu-prof, --cpu-prof-signal and --cpu-top.
//
// Thread: whichever holds the sessions' lock.
#include "profiler/cpu/cpu_profiler.h"
#include "profiler/output/standard_error.h"
#include "profiler/stacks/code_map.h"
#include "session/session.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct CpuSession {
    CpuProfiler *profiler;
    CpuRecording *whole_run;
    CpuRecording *between_signals;
    uint32_t file_count;
    pid_t counting_process; // a forked child counts its files afresh
} CpuSession;

static TychoStatus begin_recording(const Session *session, lua_State *L, bool is_saved, CpuRecording **out) {
    TychoCpuOptions options = {
        .size = sizeof options,
        .interval_microseconds = (uint32_t)session->options.cpu.interval,
        .max_samples = is_saved ? 0 : 1, // --cpu-top reads only the tree, so its memory stays flat
    };
    TychoStatus status = cpu_profiler_start(session->cpu->profiler, L, &options, out);
    if (status != TYCHO_OK) session_complain("cannot start the CPU profiler: %s", Tycho_StatusMessage(status));
    return status;
}

static TychoStatus start(Session *session, lua_State *L) {
    const ProfileOptions *options = &session->options.cpu;
    if (!options_write_files(options) && options->top_count == 0) return TYCHO_OK;
    CpuSession *cpu = session->cpu = calloc(1, sizeof *cpu);
    if (cpu != NULL) cpu->profiler = cpu_profiler_open(session->profiler);
    if (cpu == NULL || cpu->profiler == NULL) {
        session_complain("cannot start the CPU profiler: not enough memory");
        return TYCHO_ERROR_OUT_OF_MEMORY;
    }
    if (options->top_count > 0) code_map_keep_sources(session->profiler->code_map);
    if (!options->is_enabled && options->top_count == 0) return TYCHO_OK;
    return begin_recording(session, L, options->is_enabled, &cpu->whole_run);
}

static TychoCpuProfile *end_recording(const Session *session, lua_State *L, CpuRecording **recording) {
    if (*recording == NULL) return NULL;
    TychoCpuProfile *profile;
    TychoStatus status = cpu_profiler_stop(session->cpu->profiler, L, *recording, &profile);
    if (status == TYCHO_OK) {
        *recording = NULL;
    } else {
        session_complain("cannot finish the CPU profile: %s", Tycho_StatusMessage(status));
    }
    return profile;
}

static void save(const Session *session, const TychoCpuProfile *profile) {
    if (profile == NULL) return;
    CpuSession *cpu = session->cpu;
    if (cpu->counting_process != getpid()) cpu->file_count = 0;
    cpu->counting_process = getpid();
    const ProfileOptions *options = &session->options.cpu;
    char *path = session_make_path(
        session, &(SessionFile){options->folder, options->name, "CPU", "cpuprofile", cpu->file_count++});
    if (path != NULL) session_report_save(Tycho_SaveCpuProfile(profile, path), path);
    free(path);
}

static void signalled(Session *session, int signal_number) {
    if (signal_number != session->options.cpu.signal) return;
    if (session->cpu->between_signals == NULL) {
        begin_recording(session, NULL, true, &session->cpu->between_signals);
        return;
    }
    TychoCpuProfile *profile = end_recording(session, NULL, &session->cpu->between_signals);
    save(session, profile);
    Tycho_DeleteCpuProfile(profile);
}

static void finish(Session *session, lua_State *L) {
    if (session->cpu == NULL) return;
    const ProfileOptions *options = &session->options.cpu;
    TychoCpuProfile *whole = end_recording(session, L, &session->cpu->whole_run);
    TychoCpuProfile *part = end_recording(session, L, &session->cpu->between_signals);
    if (options->is_enabled) save(session, whole);
    save(session, part);
    if (whole != NULL && options->top_count > 0) {
        session_report_printing(Tycho_DumpCpuReport(whole, (uint32_t)options->top_count, standard_error_writer, NULL));
    }
    Tycho_DeleteCpuProfile(whole);
    Tycho_DeleteCpuProfile(part);
}

static void release(Session *session) {
    CpuSession *cpu = session->cpu;
    if (cpu == NULL) return;
    if (cpu->whole_run != NULL) cpu_profiler_discard(cpu->profiler, cpu->whole_run);
    if (cpu->between_signals != NULL) cpu_profiler_discard(cpu->profiler, cpu->between_signals);
    free(cpu);
}

const SessionRecorder session_cpu_recorder = {
    .start = start, .signalled = signalled, .finish = finish, .release = release};
