// See precise_coverage.h.
#include "inspector/devtools/domains/precise_coverage.h"

#include "base/clock.h"
#include "profiler/coverage/ranges.h"

#include <stdlib.h>

typedef struct ClientCoverage {
    Coverage *coverage;
    CoverageReading last_reading;
    RangeRequest request;
    bool is_stopped; // and waits for the VM thread to take the counters out
} ClientCoverage;

static void write_timestamp(Json *json) {
    json_decimal(json_key(json, "timestamp"), (double)clock_now_nanoseconds() / NANOSECONDS_PER_SECOND, 6);
}

static void release(ClientCoverage *state) {
    if (state != NULL) coverage_release_reading(&state->last_reading);
    free(state);
}

// Without the lock, on the VM thread.
static void end_counting(ClientCoverage *state) {
    if (state != NULL && state->coverage != NULL) coverage_close(state->coverage, COVER_ALL_CHUNKS);
    release(state);
}

void precise_coverage_start(Call *call) {
    Client *client = call->client;
    RangeRequest request = {call_read_flag(call, "callCount"), call_read_flag(call, "detailed"), 0};
    inspector_lock();
    if (call->error == ERROR_NONE && !client->may_profile) call_fail(call, "Profiler is not enabled");
    inspector_unlock();
    if (call->error != ERROR_NONE) return;
    ClientCoverage *state = calloc(1, sizeof *state);
    if (state != NULL) state->coverage = coverage_open(client->target->profiler, COVER_ALL_CHUNKS);
    if (state == NULL || state->coverage == NULL || !coverage_read(state->coverage, &state->last_reading)) {
        end_counting(state);
        call_fail(call, NO_MEMORY);
        return;
    }
    state->request = request;
    inspector_lock();
    ClientCoverage *previous = client->coverage;
    client->coverage = state;
    inspector_unlock();
    end_counting(previous);
    write_timestamp(call->result);
}

// Reading the scripts may call the host, so it is done without the lock. The client may leave meanwhile, and its state
// may close.
void precise_coverage_take(Call *call) {
    Client *client = call->client;
    ClientCoverage *state = client->coverage;
    CoverageReading later;
    if (state == NULL || state->is_stopped) {
        call_fail(call, "Precise coverage has not been started.");
        return;
    }
    if (!coverage_read(state->coverage, &later)) {
        call_fail(call, NO_MEMORY);
        return;
    }
    CoverageReading earlier = state->last_reading;
    state->last_reading = (CoverageReading){0};
    RangeRequest request = state->request;
    FrameTable *frames = frame_table_retain(client->target->profiler->frames);
    inspector_unlock();
    coverage_write_ranges(json_key(call->result, "result"), frames, &earlier, &later, request);
    write_timestamp(call->result);
    frame_table_release(frames);
    inspector_lock();

    if (client->connection != NULL) {
        CoverageReading *kept = sink_flush(call->result->sink) == 0 ? &later : &earlier;
        if (kept == &later) state->request.first_new_function = later.function_count;
        state->last_reading = *kept;
        *kept = (CoverageReading){0};
    }
    coverage_release_reading(&earlier);
    coverage_release_reading(&later);
}

void precise_coverage_stop(Call *call) {
    if (call->client->coverage == NULL) return;
    call->client->coverage->is_stopped = true;
    target_ask(call->client->target);
}

void precise_coverage_serve(Client *client, lua_State *L) {
    (void)L;
    ClientCoverage *state = client->coverage;
    if (state == NULL) return;
    inspector_lock();
    bool has_ended = state->is_stopped || client->connection == NULL;
    if (has_ended) client->coverage = NULL;
    inspector_unlock();
    if (has_ended) end_counting(state);
}

void precise_coverage_destroy(Client *client) {
    release(client->coverage);
}
