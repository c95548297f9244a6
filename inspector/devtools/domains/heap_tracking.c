// See heap_tracking.h.
#include "inspector/devtools/domains/heap_tracking.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { TICK_MILLISECONDS = 50 };

// Under the lock, but for `timeline`, which is the VM thread's.
typedef struct ClientTimeline {
    Timeline *timeline;
    int64_t next_tick;
    bool is_tick_due;
    bool is_cancelled;
} ClientTimeline;

static void send_interval(Client *client, Timeline *timeline) {
    Message changes, end;
    Json *json = message_begin_event(&changes, "HeapProfiler.heapStatsUpdate");
    json_begin_array(json_key(json, "statsUpdate"));
    timeline_write_changes(timeline, json);
    bool has_changes = json->needs_comma;
    json_end_array(json);
    json = message_begin_event(&end, "HeapProfiler.lastSeenObjectId");
    json_unsigned(json_key(json, "lastSeenObjectId"), timeline_last_id(timeline));
    json_decimal(json_key(json, "timestamp"), (double)timeline_last_unix_microseconds(timeline) / 1000, 3);
    inspector_lock();
    if (has_changes) {
        client_send(client, &changes);
    } else {
        message_release(&changes);
    }
    client_send(client, &end);
    inspector_unlock();
}

static void fail_with(Call *call, int error) {
    call_fail(call, "Failed to track heap objects: %s",
              error == EBUSY    ? "another client is doing so"
              : error == ENOMEM ? NO_MEMORY
                                : strerror(error));
}

void heap_tracking_start(Call *call) {
    Client *client = call->client;
    bool records_stacks = call_read_flag(call, "trackAllocations");
    if (call->error != ERROR_NONE || client->timeline != NULL) return;
    ClientTimeline *state = calloc(1, sizeof *state);
    int error = state != NULL ? timeline_start(call->L, records_stacks, &state->timeline) : ENOMEM;
    if (error != 0) {
        free(state);
        fail_with(call, error);
        return;
    }
    send_interval(client, state->timeline);
    inspector_lock();
    state->next_tick = deadline_after(TICK_MILLISECONDS);
    client->timeline = state;
    target_wake_servers(client->target);
    inspector_unlock();
}

static Timeline *take_timeline(Client *client) {
    inspector_lock();
    ClientTimeline *state = client->timeline;
    client->timeline = NULL;
    inspector_unlock();
    Timeline *timeline = state != NULL ? state->timeline : NULL;
    free(state);
    return timeline;
}

Timeline *heap_tracking_finish(Call *call) {
    Timeline *timeline = take_timeline(call->client);
    if (timeline == NULL) return NULL;
    int error = timeline_settle(timeline, call->L);
    if (error == 0) send_interval(call->client, timeline);
    if (error != 0) fail_with(call, error);
    return timeline;
}

void heap_tracking_cancel(Client *client) {
    if (client->timeline != NULL) client->timeline->is_cancelled = true;
}

int64_t heap_tracking_send_pending(Client *client) {
    ClientTimeline *state = client->timeline;
    if (state == NULL || state->is_cancelled) return NEVER;
    if (!deadline_has_passed(state->next_tick)) return state->next_tick;
    // It asks even if the last tick is still due, since a client is not served while its own console code runs.
    if (client_has_room(client)) {
        state->is_tick_due = true;
        target_ask(client->target);
    }
    return state->next_tick = deadline_after(TICK_MILLISECONDS);
}

void heap_tracking_serve(Client *client) {
    ClientTimeline *state = client->timeline;
    if (state == NULL) return;
    inspector_lock();
    bool is_cancelled = state->is_cancelled || client->connection == NULL, is_tick_due = state->is_tick_due;
    state->is_tick_due = false;
    inspector_unlock();
    if (is_cancelled) {
        timeline_destroy(take_timeline(client));
    } else if (is_tick_due && timeline_close_interval(state->timeline)) {
        send_interval(client, state->timeline);
    }
}

// The timeline itself ends with the state.
void heap_tracking_destroy(Client *client) {
    free(client->timeline);
}
