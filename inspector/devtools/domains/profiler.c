// The Profiler domain: CPU recordings, with Node's replies and errors. precise_coverage.c has the rest.
//
// Thread: the server's, with the lock. Nothing here needs the VM thread, which may be blocked.
#include "inspector/devtools/client.h"
#include "inspector/devtools/domains/domains.h"
#include "inspector/devtools/domains/precise_coverage.h"
#include "profiler/formats/formats.h"

enum { MIN_INTERVAL_MICROSECONDS = 10 };

static void discard_recording(Client *client) {
    if (client->cpu_recording != NULL) cpu_profiler_discard(client->target->cpu, client->cpu_recording);
    client->cpu_recording = NULL;
}

static void enable(Call *call) {
    call->client->may_profile = true;
}

static void disable(Call *call) {
    call->client->may_profile = false;
    discard_recording(call->client);
    precise_coverage_stop(call);
}

static void set_sampling_interval(Call *call) {
    int32_t interval = call_read_integer(call, "interval");
    if (call->error != ERROR_NONE) return;
    if (call->client->cpu_recording != NULL) {
        call_fail(call, "Cannot change sampling interval when profiling.");
    } else if (interval <= 0) {
        call->client->interval_microseconds = 0;
    } else {
        call->client->interval_microseconds =
            interval < MIN_INTERVAL_MICROSECONDS ? MIN_INTERVAL_MICROSECONDS : (uint32_t)interval;
    }
}

static void start(Call *call) {
    Client *client = call->client;
    if (!client->may_profile) {
        call_fail(call, "Profiler is not enabled");
    } else if (client->cpu_recording == NULL) {
        TychoCpuOptions options = {.size = sizeof options,
                                   .interval_microseconds = client->interval_microseconds,
                                   .is_native = client->target->profiler->prefers_native_cpu};
        TychoStatus status = cpu_profiler_start(client->target->cpu, NULL, &options, &client->cpu_recording);
        if (status != TYCHO_OK) call_fail(call, "%s", Tycho_StatusMessage(status));
    }
}

static void stop(Call *call) {
    Client *client = call->client;
    if (client->cpu_recording == NULL) {
        call_fail(call, "No recording profiles found");
        return;
    }
    TychoCpuProfile *profile = NULL;
    TychoStatus status = cpu_profiler_stop(client->target->cpu, NULL, client->cpu_recording, &profile);
    if (status != TYCHO_OK) {
        call_fail(call, "%s", Tycho_StatusMessage(status));
        return;
    }
    client->cpu_recording = NULL;
    devtools_write_cpu_profile(json_key(call->result, "profile"), profile);
    Tycho_DeleteCpuProfile(profile);
}

static const Method methods[] = {
    {"enable", .without_vm = enable},
    {"disable", .without_vm = disable},
    {"setSamplingInterval", .without_vm = set_sampling_interval},
    {"start", .without_vm = start},
    {"stop", .without_vm = stop},
    {"startPreciseCoverage", .with_vm = precise_coverage_start},
    {"takePreciseCoverage", .without_vm = precise_coverage_take, .keeps_its_turn = true},
    {"stopPreciseCoverage", .without_vm = precise_coverage_stop, .keeps_its_turn = true},
    {0},
};

const Domain profiler_domain = {"Profiler",
                                methods,
                                (const char *const[]){NULL},
                                .serve = precise_coverage_serve,
                                .leave = discard_recording,
                                .destroy = precise_coverage_destroy};
