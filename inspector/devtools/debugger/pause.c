// See pause.h.
#include "inspector/devtools/debugger/pause.h"

#include "inspector/devtools/debugger/conditions.h"
#include "inspector/devtools/debugger/url_pattern.h"
#include "inspector/devtools/evaluation.h"
#include "inspector/devtools/remote_objects.h"
#include "inspector/target/life.h"

typedef struct Pause {
    Debugging *debugging;
    lua_State *L;
    Stop stop;
    int line;           // of the breakpoint
    const char *reason; // NULL if it is no pause
} Pause;

// ---- Telling the clients. These have the lock, and let go of it meanwhile. ----

// The error is the only value of the stop's own frame, and the protected call takes a copy.
static void write_error(Call *call) {
    remote_objects_write(call, 1, PAUSE_GROUP);
}

static void write_data(const Pause *pause, Client *client, Json *json) {
    Message error;
    Call call = {.client = client, .L = pause->L, .result = message_begin(&error), .argument_count = 1};
    client_work(&call, write_error);
    if (call.error == ERROR_NONE && sink_flush(&error.sink) == 0) {
        error.memory.bytes[error.memory.length - 1] = '\0'; // opens the object again
        json_raw(json_key(json, "data"), error.memory.bytes);
        json_boolean(json_key(json, "uncaught"), !pause->stop.is_caught);
        json_end_object(json);
    }
    message_release(&error);
}

static void tell_of_pause(const Pause *pause, Client *client) {
    const Debugging *debugging = pause->debugging;
    client->debug.known_stop = debugging->frames.stop_number;
    if (client->first_object_of_pause == 0) client->first_object_of_pause = client->last_object_id + 1;
    Message message;
    Json *json = message_begin_event(&message, "Debugger.paused");
    scopes_write_frames(&debugging->frames, json_key(json, "callFrames"));
    json_string(json_key(json, "reason"), pause->reason);
    json_begin_array(json_key(json, "hitBreakpoints"));
    for (const Breakpoint *hit = debugging->breakpoints.first; hit != NULL; hit = hit->next) {
        if (hit->is_hit && hit->session == client->debug.session && !hit->lasts_until_pause) json_string(json, hit->id);
    }
    json_end_array(json);
    if (pause->stop.is_error) write_data(pause, client, json);
    debugging_queue_event(client, &message);
}

static void release_objects(Call *call) {
    remote_objects_release_group(call, PAUSE_GROUP, call->client->first_object_of_pause);
}

static void tell_of_end(const Pause *pause, Client *client) {
    if (client->debug.known_stop == pause->debugging->frames.stop_number) {
        Message message;
        message_begin_event(&message, "Debugger.resumed");
        debugging_queue_event(client, &message);
    }
    if (client->first_object_of_pause != 0 && client->first_object_of_pause <= client->last_object_id)
        client_work(&(Call){.client = client, .L = pause->L}, release_objects);
    client->first_object_of_pause = 0;
}

// ---- Being paused ----

static void serve_until_resumed(const Pause *pause) {
    Debugging *debugging = pause->debugging;
    Target *target = debugging->devtools->service.target;
    while (!debugging->is_resuming && debugging_find_client(debugging, 0) != NULL) {
        Client *untold = debugging->devtools->clients;
        while (untold != NULL &&
               (!client_is_debugging(untold) || untold->debug.known_stop == debugging->frames.stop_number))
            untold = untold->next;
        if (untold != NULL) {
            tell_of_pause(pause, untold);
        } else if (atomic_load(&target->has_work)) {
            inspector_unlock();
            target_serve(target, pause->L);
            inspector_lock();
        } else {
            inspector_await_progress(NEVER);
        }
    }
}

// With the lock. Returns the step to take.
static DebugStep hold(const Pause *pause) {
    Debugging *debugging = pause->debugging;
    DevTools *devtools = debugging->devtools;
    for (Breakpoint *breakpoint = debugging->breakpoints.first; breakpoint != NULL; breakpoint = breakpoint->next) {
        if (breakpoint->lasts_until_pause) breakpoint->session = 0;
    }
    devtools->pause_reason = NULL;
    debugging->is_paused = true;
    debugging->step = DEBUG_STEP_NONE;
    Client *evaluator = evaluation_find_pausable_client(devtools);
    if (evaluator != NULL) client_set_job_aside(evaluator);
    target_ask(devtools->service.target);
    serve_until_resumed(pause);
    debugging->is_resuming = true;
    for (Client *client = devtools->clients; client != NULL; client = client->next) tell_of_end(pause, client);
    if (evaluator != NULL) client_take_job_up(evaluator);
    debugging->is_paused = debugging->is_resuming = false;
    if (devtools->pause_reason != NULL) target_ask(devtools->service.target);
    return debugging->is_active ? debugging->step : DEBUG_STEP_NONE;
}

// ---- Deciding. These have the lock. ----

// A client in whose work the VM thread has stopped could not be served. Only the console's can be set aside.
static bool can_pause(DevTools *devtools, Stop stop) {
    const Client *evaluator = stop.is_error ? NULL : evaluation_find_pausable_client(devtools);
    for (const Client *client = devtools->clients; client != NULL; client = client->next) {
        if (client->is_in_use_by_vm && client != evaluator) return false;
    }
    return !devtools->is_held;
}

static bool heeds_breakpoints(const Client *client) {
    return client != NULL && client_is_debugging(client) && !client->debug.skips_pauses &&
           !client->debug.ignores_breakpoints;
}

// It lets go of the lock for each condition.
static bool hits_breakpoint(const Pause *pause) {
    Debugging *debugging = pause->debugging;
    bool pauses = false;
    debugging->is_testing = true;
    for (Breakpoint *hit = debugging->breakpoints.first; hit != NULL; hit = hit->next) {
        if (!hit->is_hit) continue;
        Client *client = hit->session != 0 ? debugging_find_client(debugging, hit->session) : NULL;
        hit->is_hit = client != NULL && (hit->lasts_until_pause || heeds_breakpoints(client)) &&
                      (hit->code == NULL || conditions_run(client, hit, pause->L));
        pauses |= hit->is_hit;
    }
    debugging->is_testing = false;
    if (debugging->has_put_off_update) target_ask(debugging->devtools->service.target);
    debugging->has_put_off_update = false;
    return pauses;
}

static bool is_wanted_by_client(const Pause *pause) {
    for (const Client *client = pause->debugging->devtools->clients; client != NULL; client = client->next) {
        const ClientDebugging *debug = &client->debug;
        if (pause->stop.is_requested && heeds_breakpoints(client)) return true;
        if (pause->stop.is_error && client_is_debugging(client) && !debug->skips_pauses &&
            (pause->stop.is_caught ? debug->pauses_on_caught : debug->pauses_on_uncaught))
            return true;
    }
    return false;
}

// Steps pass through stripped code, and through the scripts that a client has said to ignore.
static bool is_ignored(const Debugging *debugging, const StoppedFrame *frame) {
    const char *url = frame_table_script_url(debugging->devtools->service.target->profiler->frames, frame->script);
    for (const Client *client = debugging->devtools->clients; client != NULL; client = client->next) {
        if (url_pattern_matches(client->debug.ignored_scripts, url)) return true;
    }
    return frame->line == 0;
}

// Sets the pause's reason if there is to be one. Otherwise returns a further step to take, if any.
static DebugStep decide(Pause *pause) {
    Debugging *debugging = pause->debugging;
    const StoppedFrame *top = &debugging->frames.items[0];
    breakpoints_find_hits(&debugging->breakpoints, pause->stop.is_at_breakpoint ? top->prototype : NULL, pause->line);
    bool pauses = hits_breakpoint(pause) || is_wanted_by_client(pause);
    const char *wish = pause->stop.ends_step ? debugging->devtools->pause_reason : NULL;
    if (pauses || wish != NULL) {
        pause->reason = pause->stop.is_error ? "exception" : wish != NULL ? wish : "other";
    } else if (pause->stop.ends_step && is_ignored(debugging, top)) {
        return debugging->step == DEBUG_STEP_INTO ? DEBUG_STEP_INTO : DEBUG_STEP_OUT;
    } else if (pause->stop.ends_step) {
        pause->reason = "other";
    }
    return DEBUG_STEP_NONE;
}

// ---- Stops ----

static void run_pause(const Pause *pause) {
    Debugging *debugging = pause->debugging;
    Profiler *profiler = debugging->devtools->service.target->profiler;
    if (!scopes_read_frames(&debugging->frames, profiler, pause->L, MAX_STOPPED_FRAMES)) return;
    observe_step(debugging->debugger, pause->L, DEBUG_STEP_NONE);
    profiler_set_paused(profiler, true);
    inspector_lock();
    DebugStep step = hold(pause);
    inspector_unlock();
    profiler_set_paused(profiler, false);
    observe_step(debugging->debugger, pause->L, step);
}

void pause_handle_stop(void *context, lua_State *L, Stop stop) {
    Debugging *debugging = context;
    DevTools *devtools = debugging->devtools;
    Pause pause = {.debugging = debugging, .L = L, .stop = stop};
    FrameWalk walk = observe_walk_frames(L);
    ObservedFrame top;
    if (stop.is_at_breakpoint && observe_next_frame(&walk, &top))
        pause.line = observe_find_line(top.prototype, top.offset);
    bool has_frame = scopes_read_frames(&debugging->frames, devtools->service.target->profiler, L, 1);

    DebugStep further = DEBUG_STEP_NONE;
    inspector_lock();
    if (has_frame && can_pause(devtools, stop)) {
        further = decide(&pause);
    } else if (stop.ends_step || (!has_frame && stop.is_requested && is_wanted_by_client(&pause))) {
        further = DEBUG_STEP_ANYWHERE;
    }
    inspector_unlock();

    if (pause.reason != NULL) {
        // Looking at a paused program must not clear its weak tables, or run its finalizers.
        devtools->holds_collector = observe_hold_collector(L, true);
        run_pause(&pause);
        if (devtools->holds_collector) observe_hold_collector(L, false);
        devtools->holds_collector = false;
    }
    if (further != DEBUG_STEP_NONE) observe_step(debugging->debugger, L, further);
    debugging->frames.count = 0;
}

void pause_here(Target *target, lua_State *L) {
    target_serve(target, L);
    inspector_lock();
    const Debugging *debugging = debugging_of(target);
    inspector_unlock();
    if (debugging != NULL && debugging->is_active) observe_stop_here(debugging->debugger);
}
