// Begins and ends frames, and passes the VM's trace events to those that are open. See tracer.h.
#include "profiler/trace/tracer.h"

#include "profiler/state/options_struct.h"
#include "profiler/trace/history.h"
#include "profiler/trace/open_frame.h"
#include "profiler/trace/zone_names.h"
#include "vm/observe/trace_events.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_FRAMES = 60, DEFAULT_ENTRIES = 65536, DEFAULT_ANNOTATION_BYTES = 65536 };

typedef struct Tracers {
    ProfilerPart part;
    Profiler *profiler;
    TychoTracer *all;
    TychoTracer *open;
    ZoneNames zone_names;
    uint32_t last_zone_serial;
} Tracers;

struct TychoTracer {
    Tracers *owner;
    TychoTracer *next;
    TychoTracer *next_open;
    OpenFrame *frame;
    char *label; // NULL between frames
    uint64_t frame_count;
    History history;
};

static const PartType part_type;

static Tracers *find_tracers(const Profiler *profiler) {
    return (Tracers *)profiler_find_part(profiler, &part_type);
}

FrameTable *tracer_frame_table(const TychoTracer *tracer) {
    return tracer->owner->profiler->frames;
}

static void on_trace(void *context, lua_State *L, ObservedEvent event) {
    Profiler *profiler = context;
    for (TychoTracer *tracer = find_tracers(profiler)->open; tracer != NULL; tracer = tracer->next_open) {
        open_frame_record(tracer->frame, L, event);
    }
}

void tracer_discard_call(lua_State *L) {
    const Profiler *profiler = profiler_find(L);
    if (find_tracers(profiler) == NULL) return;
    for (TychoTracer *tracer = find_tracers(profiler)->open; tracer != NULL; tracer = tracer->next_open) {
        open_frame_discard_call(tracer->frame, L);
    }
}

static void stop_listening(TychoTracer *tracer) {
    Tracers *tracers = tracer->owner;
    TychoTracer **link = &tracers->open;
    while (*link != tracer) link = &(*link)->next_open;
    *link = tracer->next_open;
    if (tracers->open == NULL) observe_set_trace_callback(tracers->profiler->observation, NULL, NULL);
    free(tracer->label);
    tracer->label = NULL;
}

static void destroy_tracer(TychoTracer *tracer) {
    if (tracer->label != NULL) stop_listening(tracer);
    open_frame_destroy(tracer->frame);
    history_release(&tracer->history);
    free(tracer);
}

static void destroy_tracers(ProfilerPart *part) {
    Tracers *tracers = (Tracers *)part;
    while (tracers->all != NULL) {
        TychoTracer *tracer = tracers->all;
        tracers->all = tracer->next;
        destroy_tracer(tracer);
    }
    zone_names_clear(&tracers->zone_names);
    free(tracers);
}

// An open frame stays open, since the child is still inside it.
static void reset_in_child(ProfilerPart *part) {
    for (TychoTracer *tracer = ((Tracers *)part)->all; tracer != NULL; tracer = tracer->next) {
        history_clear(&tracer->history);
    }
}

static void set_paused(ProfilerPart *part, bool is_paused) {
    for (TychoTracer *tracer = ((Tracers *)part)->open; tracer != NULL; tracer = tracer->next_open)
        open_frame_set_paused(tracer->frame, is_paused);
}

static const PartType part_type = {
    .destroy = destroy_tracers, .set_paused = set_paused, .reset_in_child = reset_in_child};

static Tracers *open_tracers(lua_State *L) {
    Profiler *profiler = profiler_open(L);
    if (profiler == NULL) return NULL;
    if (find_tracers(profiler) == NULL) {
        Tracers *tracers = malloc(sizeof *tracers);
        if (tracers == NULL) return NULL;
        *tracers = (Tracers){.profiler = profiler};
        profiler_add_part(profiler, &tracers->part, &part_type);
    }
    return find_tracers(profiler);
}

static bool read_options(TychoTracerOptions *out, const TychoTracerOptions *options) {
    if (!options_struct_read(out, sizeof *out, options)) return false;
    if (out->frames == 0) out->frames = DEFAULT_FRAMES;
    if (out->entries == 0) out->entries = DEFAULT_ENTRIES;
    if (out->annotation_bytes == 0) out->annotation_bytes = DEFAULT_ANNOTATION_BYTES;
    return out->frames <= TYCHO_MAX_TRACED_FRAMES && out->keep_slowest <= TYCHO_MAX_TRACED_FRAMES &&
           out->entries <= TYCHO_MAX_TRACED_ENTRIES && out->annotation_bytes <= TYCHO_MAX_TRACED_ENTRIES;
}

TychoStatus Tycho_CreateTracer(lua_State *L, const TychoTracerOptions *options, TychoTracer **out_tracer) {
    TychoTracerOptions chosen;
    if (out_tracer == NULL) return TYCHO_ERROR_INVALID_ARGUMENT;
    *out_tracer = NULL;
    if (!read_options(&chosen, options)) return TYCHO_ERROR_INVALID_ARGUMENT;
    Tracers *tracers = open_tracers(L);
    TychoTracer *tracer = tracers == NULL ? NULL : calloc(1, sizeof *tracer);
    if (tracer == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    tracer->frame = open_frame_create(tracers->profiler, &chosen);
    if (tracer->frame == NULL || !history_init(&tracer->history, chosen.frames, chosen.keep_slowest)) {
        destroy_tracer(tracer);
        return TYCHO_ERROR_OUT_OF_MEMORY;
    }
    tracer->owner = tracers;
    tracer->next = tracers->all;
    *out_tracer = tracers->all = tracer;
    return TYCHO_OK;
}

void Tycho_DeleteTracer(TychoTracer *tracer) {
    if (tracer == NULL) return;
    TychoTracer **link = &tracer->owner->all;
    while (*link != tracer) link = &(*link)->next;
    *link = tracer->next;
    destroy_tracer(tracer);
}

TychoStatus Tycho_BeginFrame(TychoTracer *tracer, const char *label) {
    if (tracer == NULL) return TYCHO_ERROR_INVALID_ARGUMENT;
    // Copied first, since ending the open frame may free an older one that `label` points into.
    char *copy = strdup(label == NULL ? "" : label);
    if (copy == NULL || (tracer->label != NULL && Tycho_EndFrame(tracer, NULL) != TYCHO_OK)) {
        free(copy);
        return TYCHO_ERROR_OUT_OF_MEMORY;
    }
    Tracers *tracers = tracer->owner;
    tracer->label = copy;
    tracer->next_open = tracers->open;
    tracers->open = tracer;
    observe_set_trace_callback(tracers->profiler->observation, on_trace, tracers->profiler);
    open_frame_begin(tracer->frame);
    return TYCHO_OK;
}

TychoStatus Tycho_Annotate(TychoTracer *tracer, const char *text) {
    if (tracer == NULL || text == NULL) return TYCHO_ERROR_INVALID_ARGUMENT;
    if (tracer->label == NULL) return TYCHO_ERROR_NOT_PROFILING;
    open_frame_annotate(tracer->frame, text);
    return TYCHO_OK;
}

bool tracer_is_in_frame(lua_State *L) {
    const Tracers *tracers = find_tracers(profiler_find(L));
    return tracers != NULL && tracers->open != NULL;
}

uint32_t tracer_begin_zone(lua_State *L, const char *name, bool is_for_caller) {
    Tracers *tracers = find_tracers(profiler_find(L));
    if (tracers == NULL) return 0;
    lua_State *running = observe_running_thread(L);
    Zone zone = {0};
    if (tracers->open != NULL) {
        tracers->last_zone_serial = tracers->last_zone_serial % UINT32_MAX + 1;
        zone = (Zone){zone_names_add(&tracers->zone_names, tracers->profiler->frames, name), tracers->last_zone_serial};
    }
    for (TychoTracer *tracer = tracers->all; tracer != NULL; tracer = tracer->next) {
        if (tracer->label != NULL) open_frame_begin_zone(tracer->frame, running, zone, is_for_caller);
        open_frame_forget_zones(tracer->frame, running);
    }
    return zone.serial;
}

bool tracer_end_zone(lua_State *L, const char *name, uint32_t serial) {
    Tracers *tracers = find_tracers(profiler_find(L));
    if (tracers == NULL) return false;
    const lua_State *running = observe_running_thread(L);
    Zone wanted = {.serial = serial};
    if (name != NULL && tracers->open != NULL)
        wanted.name = zone_names_find(&tracers->zone_names, tracers->profiler->frames, name);
    bool has_ended = false;
    for (TychoTracer *tracer = tracers->all; tracer != NULL; tracer = tracer->next) {
        if (tracer->label != NULL) has_ended |= open_frame_end_zone(tracer->frame, running, wanted);
        open_frame_forget_zones(tracer->frame, running);
    }
    return has_ended;
}

TychoStatus Tycho_BeginZone(lua_State *L, const char *name) {
    if (name == NULL || name[0] == '\0') return TYCHO_ERROR_INVALID_ARGUMENT;
    return tracer_begin_zone(L, name, false) != 0 ? TYCHO_OK : TYCHO_ERROR_NOT_PROFILING;
}

TychoStatus Tycho_EndZone(lua_State *L, const char *name) {
    return tracer_end_zone(L, name, 0) ? TYCHO_OK : TYCHO_ERROR_NOT_PROFILING;
}

TychoStatus Tycho_EndFrame(TychoTracer *tracer, double *out_seconds) {
    if (out_seconds != NULL) *out_seconds = 0;
    if (tracer == NULL) return TYCHO_ERROR_INVALID_ARGUMENT;
    if (tracer->label == NULL) return TYCHO_ERROR_NOT_PROFILING;
    int64_t nanoseconds = open_frame_end(tracer->frame);
    if (out_seconds != NULL) *out_seconds = (double)nanoseconds / 1e9;
    TychoTracedFrame *frame = open_frame_copy(tracer->frame, ++tracer->frame_count, tracer->label);
    stop_listening(tracer);
    if (frame == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    history_add(&tracer->history, frame);
    return TYCHO_OK;
}

const TychoTracedFrame *Tycho_GetTracedFrame(const TychoTracer *tracer, size_t index) {
    return tracer != NULL && index < tracer->history.count ? tracer->history.frames[index].frame : NULL;
}
