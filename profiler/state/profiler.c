// Makes and destroys a state's profiler, and keeps its parts. See profiler.h.
#include "profiler/state/profiler.h"

#include "profiler/state/fork_list.h"

#include <errno.h>
#include <stdlib.h>

static void on_code_event(void *context, const CodeEvent *event) {
    Profiler *profiler = context;
    int host_error = errno;
    if (profiler->on_code_for_debugger != NULL) profiler->on_code_for_debugger(profiler, event);
    bool is_cache_miss = event->kind == CODE_DEOPTIMIZE || event->kind == CODE_DISABLE_OPTIMIZATION;
    if (is_cache_miss && profiler->on_cache_miss != NULL) profiler->on_cache_miss(profiler, event);
    code_map_handle_event(profiler->code_map, event);
    if (profiler->on_code != NULL) profiler->on_code(profiler->code_context, event);
    errno = host_error;
}

void profiler_retain(Profiler *profiler) {
    atomic_fetch_add(&profiler->reference_count, 1);
}

void profiler_release(Profiler *profiler) {
    if (atomic_fetch_sub(&profiler->reference_count, 1) > 1) return;
    for (ProfilerPart *part = profiler->closed_parts, *next; part != NULL; part = next) {
        next = part->next;
        part->type->free_profiles(part);
    }
    frame_table_release(profiler->frames);
    free(profiler);
}

Profiler *profiler_open(lua_State *L) {
    Profiler *profiler = profiler_find(L);
    if (profiler != NULL) return profiler;
    Observation *observation = observe_open(L);
    profiler = observation != NULL ? calloc(1, sizeof *profiler) : NULL;
    if (profiler == NULL) return NULL;
    profiler->reference_count = 1;
    profiler->main_thread = observe_main_thread(L);
    profiler->observation = observation;
    profiler->frames = frame_table_create();
    profiler->code_map = profiler->frames != NULL ? code_map_create(observation, profiler->frames) : NULL;
    if (profiler->code_map == NULL) {
        profiler_release(profiler);
        return NULL;
    }
    observe_attach(observation, profiler);
    observe_set_code_callback(observation, on_code_event, profiler);
    fork_list_add(profiler);
    return profiler;
}

void profiler_add_part(Profiler *profiler, ProfilerPart *part, const PartType *type) {
    mutex_lock(&profiler->lock);
    *part = (ProfilerPart){type, profiler->parts};
    profiler->parts = part;
    mutex_unlock(&profiler->lock);
}

void profiler_remove_part(Profiler *profiler, ProfilerPart *part) {
    mutex_lock(&profiler->lock);
    ProfilerPart **link = &profiler->parts;
    while (*link != part) link = &(*link)->next;
    *link = part->next;
    mutex_unlock(&profiler->lock);
}

void profiler_set_paused(Profiler *profiler, bool is_paused) {
    if (is_paused ? profiler->pause_count++ > 0 : --profiler->pause_count > 0) return;
    for (ProfilerPart *part = profiler->parts; part != NULL; part = part->next) {
        if (part->type->set_paused != NULL) part->type->set_paused(part, is_paused);
    }
}

static ProfilerPart *find_next_to_destroy(const Profiler *profiler) {
    for (ProfilerPart *part = profiler->parts; part != NULL; part = part->next) {
        if (part->type->uses_other_parts) return part;
    }
    return profiler->parts;
}

void profiler_close(lua_State *L) {
    Profiler *profiler = profiler_find(L);
    if (profiler != NULL) {
        // It leaves the list first, so that a fork on another thread meets no part that is half destroyed.
        fork_list_remove(profiler);
        for (ProfilerPart *part; (part = find_next_to_destroy(profiler)) != NULL;) {
            profiler_remove_part(profiler, part);
            if (part->type->free_profiles != NULL) {
                part->next = profiler->closed_parts;
                profiler->closed_parts = part;
            }
            part->type->destroy(part);
        }
        observe_set_code_callback(profiler->observation, NULL, NULL);
        code_map_destroy(profiler->code_map);
        frame_table_set_source_callback(profiler->frames, NULL, NULL);
        profiler_release(profiler);
    }
    observe_release(L);
}
