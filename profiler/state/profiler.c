// The per-state object, its passage through fork(), and what all recorders share. See profiler.h.
#include "profiler/state/profiler.h"

#include "base/fork.h"
#include "base/thread.h"
#include "profiler/stacks/code_map.h"

#include <stdlib.h>
#include <string.h>

// The only state that the profilers of a process share. The lock is taken before any profiler's own.
static Mutex list_lock;
static Profiler *first_profiler;

static void lock_all(void) {
    mutex_lock(&list_lock);
    for (Profiler *profiler = first_profiler; profiler != NULL; profiler = profiler->next) {
        mutex_lock(&profiler->lock);
        frame_table_lock(profiler->frames);
    }
}

static void reset_in_child(void) {
    for (Profiler *profiler = first_profiler; profiler != NULL; profiler = profiler->next) {
        frame_table_unlock(profiler->frames);
        for (int kind = 0; kind < PART_COUNT; kind++) {
            ProfilerPart *part = profiler->parts[kind];
            if (part != NULL && part->reset_in_child != NULL) part->reset_in_child(part);
        }
        frame_table_lock(profiler->frames);
    }
}

static void unlock_all(void) {
    for (Profiler *profiler = first_profiler; profiler != NULL; profiler = profiler->next) {
        frame_table_unlock(profiler->frames);
        mutex_unlock(&profiler->lock);
    }
    mutex_unlock(&list_lock);
}

static const ForkHandlers fork_handlers = {lock_all, reset_in_child, unlock_all};

static void profiler_destroy(Profiler *profiler) {
    code_map_destroy(profiler->code_map);
    frame_table_destroy(profiler->frames);
    free(profiler);
}

Profiler *profiler_open(lua_State *L) {
    Profiler *profiler = profiler_find(L);
    if (profiler != NULL) return profiler;
    Observation *observation = observe_open(L);
    profiler = observation != NULL ? calloc(1, sizeof *profiler) : NULL;
    if (profiler == NULL) return NULL;
    profiler->main_thread = observe_main_thread(L);
    profiler->observation = observation;
    profiler->frames = frame_table_create();
    profiler->code_map = profiler->frames != NULL ? code_map_create(profiler) : NULL;
    if (profiler->code_map == NULL) {
        profiler_destroy(profiler);
        return NULL;
    }
    observe_attach(observation, profiler);

    fork_join(FORK_PROFILERS, &fork_handlers);
    mutex_lock(&list_lock);
    profiler->next = first_profiler;
    first_profiler = profiler;
    mutex_unlock(&list_lock);
    return profiler;
}

void profiler_set_part(Profiler *profiler, PartKind kind, ProfilerPart *part) {
    mutex_lock(&profiler->lock);
    profiler->parts[kind] = part;
    mutex_unlock(&profiler->lock);
}

void profiler_close(lua_State *L) {
    Profiler *profiler = profiler_find(L);
    if (profiler != NULL) {
        // It leaves the list first, so that a fork on another thread meets no part that is half destroyed.
        mutex_lock(&list_lock);
        Profiler **link = &first_profiler;
        while (*link != profiler) link = &(*link)->next;
        *link = profiler->next;
        mutex_unlock(&list_lock);

        for (int kind = 0; kind < PART_COUNT; kind++) {
            if (profiler->parts[kind] == NULL) continue;
            profiler->parts[kind]->destroy(profiler->parts[kind]);
            profiler_set_part(profiler, (PartKind)kind, NULL);
        }
        profiler_destroy(profiler);
    }
    observe_release(L);
}

bool profiler_read_options(void *out, size_t size, const void *options) {
    enum { MAX_OPTIONS_BYTES = 4096 };
    memset(out, 0, size);
    if (options == NULL) return true;
    size_t given_size;
    memcpy(&given_size, options, sizeof given_size);
    if (given_size < sizeof given_size || given_size > MAX_OPTIONS_BYTES) return false;
    for (size_t offset = size; offset < given_size; offset++) {
        if (((const char *)options)[offset] != 0) return false;
    }
    memcpy(out, options, given_size < size ? given_size : size);
    return true;
}

const char *Tycho_StatusMessage(TychoStatus status) {
    switch (status) {
    case TYCHO_OK: return "success";
    case TYCHO_ERROR_OUT_OF_MEMORY: return "not enough memory";
    case TYCHO_ERROR_INVALID_ARGUMENT: return "invalid argument";
    case TYCHO_ERROR_ALREADY_PROFILING: return "a recording with that title is already running";
    case TYCHO_ERROR_NOT_PROFILING: return "no such recording is running";
    case TYCHO_ERROR_TOO_MANY_RECORDINGS: return "too many recordings are running";
    case TYCHO_ERROR_NO_THREAD: return "cannot start a thread";
    case TYCHO_ERROR_IO: return "cannot write the file";
    case TYCHO_ERROR_CANNOT_LISTEN: return "cannot listen on that address";
    case TYCHO_ERROR_ALREADY_LISTENING: return "the state is already on such a server";
    case TYCHO_ERROR_NO_INSPECTOR: return "cJSON is missing";
    }
    return "unknown status";
}

TychoStatus Tycho_SetSourceCallback(lua_State *L, TychoSourceCallback callback, void *data) {
    Profiler *profiler = profiler_open(L);
    if (profiler == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    frame_table_set_source_callback(profiler->frames, callback, data);
    return TYCHO_OK;
}
