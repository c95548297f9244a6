// The HeapProfiler domain: allocation sampling, timelines and snapshots, with Node's replies and errors.
//
// Only the VM thread can start or end a recording. But while it is away it allocates nothing, so a start is granted at
// once, and carried out at its next safe point.
//
// Thread: as protocol.h says for each kind of function.
#include "inspector/devtools/client.h"
#include "inspector/devtools/domains/domains.h"
#include "inspector/devtools/domains/heap_tracking.h"
#include "inspector/devtools/snapshot_output.h"
#include "profiler/formats/formats.h"

#include <errno.h>
#include <string.h>

enum { NODE_DEFAULT_INTERVAL_BYTES = 32768 };

// Starts or ends the client's recording, to match what it has asked for.
static void update_recording(Client *client, lua_State *L) {
    inspector_lock();
    TychoHeapOptions options = client->heap_options;
    bool is_wanted = options.size != 0, is_stale = client->has_stale_recording;
    client->has_stale_recording = false;
    inspector_unlock();

    HeapRecording *recording = client->heap_recording;
    if (recording != NULL && (!is_wanted || is_stale)) {
        heap_recorder_stop(client->target->profiler, recording);
        recording = NULL;
    }
    options.is_native = client->target->profiler->prefers_native_heap;
    bool has_failed = is_wanted && recording == NULL &&
                      heap_recorder_start_for(L, HEAP_FOR_DEVTOOLS, &options, &recording) != TYCHO_OK;

    inspector_lock();
    client->heap_recording = has_failed ? NULL : recording;
    if (has_failed) client->heap_options.size = 0;
    inspector_unlock();
}

static void serve(Client *client, lua_State *L) {
    update_recording(client, L);
    heap_tracking_serve(client);
}

static void leave(Client *client) {
    client->heap_options.size = 0;
    snapshot_output_discard(client);
}

static void do_nothing(Call *call) {
    (void)call;
}

static void want_sampling(Call *call) {
    Client *client = call->client;
    double interval = call_read_number(call, "samplingInterval", NODE_DEFAULT_INTERVAL_BYTES);
    bool shows_old_garbage = call_read_flag(call, "includeObjectsCollectedByMajorGC");
    bool shows_young_garbage = call_read_flag(call, "includeObjectsCollectedByMinorGC");
    if (call->error != ERROR_NONE) return;
    if (interval <= 0 || interval > UINT32_MAX) {
        call_fail(call, "Invalid sampling interval");
    } else if (client->heap_options.size == 0 && client->connection != NULL) {
        client->heap_options = (TychoHeapOptions){
            .size = sizeof(TychoHeapOptions),
            .interval_bytes = interval < 1 ? 1 : (uint64_t)interval,
            .shows_allocated = shows_old_garbage || shows_young_garbage,
        };
    }
}

static void want_no_sampling(Call *call) {
    call->client->heap_options.size = 0;
    call->client->has_stale_recording = true;
}

static void change_now(Call *call, void (*change)(Call *)) {
    inspector_lock();
    change(call);
    inspector_unlock();
    update_recording(call->client, call->L);
}

static void start_sampling(Call *call) {
    change_now(call, want_sampling);
    if (call->error == ERROR_NONE && call->client->heap_recording == NULL) call_fail(call, NO_MEMORY);
}

static void start_sampling_later(Call *call) {
    want_sampling(call);
    target_ask(call->client->target);
}

static void want_nothing(Call *call) {
    want_no_sampling(call);
    heap_tracking_cancel(call->client);
}

static void disable(Call *call) {
    change_now(call, want_nothing);
    heap_tracking_serve(call->client);
}

static void disable_later(Call *call) {
    want_nothing(call);
    target_ask(call->client->target);
}

static void get_sampling_profile(Call *call) {
    if (call->client->heap_recording == NULL) {
        call_fail(call, "V8 sampling heap profiler was not started.");
        return;
    }
    TychoHeapProfile *profile = heap_recorder_read(call->L, call->client->heap_recording);
    if (profile == NULL) {
        call_fail(call, NO_MEMORY);
        return;
    }
    devtools_write_heap_profile(json_key(call->result, "profile"), profile);
    Tycho_DeleteHeapProfile(profile);
}

static void stop_sampling(Call *call) {
    get_sampling_profile(call);
    if (call->error == ERROR_NONE) change_now(call, want_no_sampling);
}

static void collect_garbage(Call *call) {
    lua_gc(call->L, LUA_GCCOLLECT);
}

static void send_snapshot(Call *call, bool reports_progress, const SnapshotExtension *extension) {
    // The front end reads no chunk until it has been told that the snapshot is finished.
    if (reports_progress) {
        Message message;
        Json *json = message_begin_event(&message, "HeapProfiler.reportHeapSnapshotProgress");
        json_integer(json_key(json, "done"), 1);
        json_integer(json_key(json, "total"), 1);
        json_boolean(json_key(json, "finished"), true);
        inspector_lock();
        client_send(call->client, &message);
        inspector_unlock();
    }
    int error = snapshot_output_write(call->client, call->L, extension);
    if (error == ENOMEM) {
        call_fail(call, "Failed to take heap snapshot: " NO_MEMORY);
    } else if (error != 0) {
        // The other failure is a client that has gone, and gets no reply.
        call_fail(call, "Failed to take heap snapshot: cannot read its temporary file: %s", strerror(error));
    }
}

static void take_heap_snapshot(Call *call) {
    bool reports_progress = call_read_flag(call, "reportProgress");
    if (call->error == ERROR_NONE) send_snapshot(call, reports_progress, NULL);
}

static void stop_tracking(Call *call) {
    bool reports_progress = call_read_flag(call, "reportProgress");
    Timeline *timeline = call->error == ERROR_NONE ? heap_tracking_finish(call) : NULL;
    if (timeline == NULL) {
        take_heap_snapshot(call);
        return;
    }
    SnapshotExtension extension = timeline_extend_snapshot(timeline);
    if (call->error == ERROR_NONE) send_snapshot(call, reports_progress, &extension);
    timeline_destroy(timeline);
}

static int64_t send_pending(Client *client) {
    snapshot_output_send_pending(client);
    return heap_tracking_send_pending(client);
}

static void find_no_object(Call *call) {
    call_fail(call, "Object is not available");
}

static const Method methods[] = {
    {"enable", .without_vm = do_nothing},
    {"disable", disable, disable_later, .keeps_its_turn = true},
    {"startSampling", start_sampling, start_sampling_later, .keeps_its_turn = true},
    {"getSamplingProfile", .with_vm = get_sampling_profile, .replies_after_events = true},
    {"stopSampling", .with_vm = stop_sampling, .replies_after_events = true},
    {"collectGarbage", .with_vm = collect_garbage},
    {"takeHeapSnapshot", .with_vm = take_heap_snapshot, .replies_after_events = true},
    {"startTrackingHeapObjects", .with_vm = heap_tracking_start},
    {"stopTrackingHeapObjects", .with_vm = stop_tracking, .replies_after_events = true},
    {"getObjectByHeapObjectId", .without_vm = find_no_object},
    {0},
};

static const char *const events[] = {"addHeapSnapshotChunk", "heapStatsUpdate", "lastSeenObjectId",
                                     "reportHeapSnapshotProgress", NULL};

const Domain heap_profiler_domain = {"HeapProfiler",
                                     methods,
                                     events,
                                     .send_pending = send_pending,
                                     .serve = serve,
                                     .leave = leave,
                                     .destroy = heap_tracking_destroy};
