// See startup.h.
#include "session/startup.h"

#include "base/os.h"
#include "profiler/perf/perf_map.h"
#include "session/folders.h"
#include "session/messages.h"
#include "session/process_hooks.h"
#include "session/server_flags.h"

#include <errno.h>

static Options default_options;

// The options' folders have been prepared.
static TychoStatus start_session(lua_State *L, const Options *options) {
    Session *session = NULL;
    TychoStatus status = process_hooks_install();
    if (status == TYCHO_OK) status = session_create(L, options, &session);
    if (status != TYCHO_OK) return status;
    process_hooks_add_session(session);
    return server_flags_start(session, L);
}

void startup_read_environment(Options *options) {
    const char *text = os_get_trusted_variable(OPTIONS_VARIABLE);
    OptionsError error;
    if (text == NULL || options_read_text(options, text, &error)) return;
    session_complain(OPTIONS_VARIABLE " is ignored: %s", error.message);
    options_release(options);
}

bool startup_set_default_options(Options *options) {
    if (folders_prepare(options) != TYCHO_OK) return false;
    default_options = *options;
    *options = (Options){0};
    return true;
}

const Options *startup_default_options(void) {
    return &default_options;
}

static TychoStatus apply_jit_options(lua_State *L, const Options *options) {
    if (options->is_jitless || options->jit_threshold != 0)
        Tycho_SetJitThreshold(L, options->is_jitless ? 0 : (uint32_t)options->jit_threshold);
    TychoStatus status = options->writes_perf_map ? perf_map_start(L) : TYCHO_OK;
    if (status != TYCHO_OK) session_complain("cannot start the map for perf: %s", Tycho_StatusMessage(status));
    return status;
}

void startup_apply_default_options(lua_State *L) {
    int saved_errno = errno;
    apply_jit_options(L, &default_options);
    if (options_need_session(&default_options)) start_session(L, &default_options);
    errno = saved_errno;
}

static TychoStatus apply_options(lua_State *L, Options *options) {
    if (options->hash_seed != 0 && options->hash_seed != default_options.hash_seed) {
        session_complain("--hash-seed cannot be applied to a state that already exists");
        return TYCHO_ERROR_INVALID_ARGUMENT;
    }
    if (options_need_session(options) && session_find(L) != NULL) {
        session_complain("this state has its profiler flags already");
        return TYCHO_ERROR_ALREADY_PROFILING;
    }
    TychoStatus status = folders_prepare(options);
    if (status == TYCHO_OK) status = apply_jit_options(L, options);
    if (status == TYCHO_OK && options->preloads_modules) {
        status = Tycho_PreloadModules(L);
        if (status != TYCHO_OK) session_complain("cannot preload the modules: %s", Tycho_StatusMessage(status));
    }
    return status == TYCHO_OK && options_need_session(options) ? start_session(L, options) : status;
}

TychoStatus Tycho_ApplyOptions(lua_State *L, const char *flags) {
    Options options = {0};
    OptionsError error;
    TychoStatus status;
    if (flags == NULL || (options_read_text(&options, flags, &error) && options_check(&options, &error))) {
        status = apply_options(L, &options);
    } else {
        session_complain("%s", error.message);
        status = error.is_out_of_memory ? TYCHO_ERROR_OUT_OF_MEMORY : TYCHO_ERROR_INVALID_ARGUMENT;
    }
    options_release(&options);
    return status;
}
