// Queues a client's requests, and hands each to the thread that it needs. See client.h.
#include "inspector/devtools/client.h"

#include "inspector/devtools/evaluation.h"
#include "inspector/devtools/remote_objects.h"

#include <stdlib.h>

enum { PATIENCE_MILLISECONDS = 200 };

struct Job {
    Job *next;
    const Method *method;
    Request request;
    size_t bytes;
};

// ---- Replies ----

// Returns false if there was no memory for the message.
static bool try_to_send(Client *client, Message *message) {
    json_end_object(&message->json);
    json_end_object(&message->json);
    bool is_whole = sink_flush(&message->sink) == 0;
    if (is_whole && client->connection != NULL) {
        connection_send_message(client->connection, message->memory.bytes, message->memory.length);
    }
    message_release(message);
    return is_whole;
}

void client_send(Client *client, Message *message) {
    if (!try_to_send(client, message) && client->connection != NULL) connection_drop(client->connection);
}

static void send_error(Client *client, const Request *request, ErrorCode code, const char *reason, const char *detail) {
    Message message;
    Json *json = message_begin(&message);
    json_begin_object(json);
    if (request->has_id) json_integer(json_key(json, "id"), request->id);
    json_begin_object(json_key(json, "error"));
    json_integer(json_key(json, "code"), code);
    json_string(json_key(json, "message"), reason);
    if (detail != NULL) json_string(json_key(json, "data"), detail);
    client_send(client, &message);
}

static void send_reply(const Call *call, Message *reply) {
    if (call->error != ERROR_NONE) {
        message_release(reply);
        bool is_detail = call->error == ERROR_INVALID_PARAMETERS;
        send_error(call->client, call->request, call->error, is_detail ? "Invalid parameters" : call->reason,
                   is_detail ? call->reason : NULL);
    } else if (!try_to_send(call->client, reply)) {
        send_error(call->client, call->request, ERROR_FAILED, NO_MEMORY, NULL);
    }
}

bool client_await_room(Client *client) {
    if (client_has_room(client)) return true;
    int64_t deadline = inspector_now() + STALL_MILLISECONDS;
    for (bool has_time = true; client->connection != NULL && !client->connection->is_broken;) {
        if (connection_backlog(client->connection) <= MAX_BACKLOG_BYTES / 2) return true;
        if (!has_time) {
            connection_drop(client->connection);
            break;
        }
        has_time = inspector_await_progress(deadline);
    }
    return false;
}

// ---- The queue ----

static Job *take_job(Client *client, Job **link) {
    Job *job = *link;
    *link = job->next;
    client->job_count--;
    client->job_bytes -= job->bytes;
    return job;
}

static void free_job(Job *job) {
    request_release(&job->request);
    free(job);
}

// A queue that a blocked VM has let fill up must still take the request that stops a recording.
static bool has_room_for(const Client *client, const Method *method, size_t bytes) {
    uint32_t share = method->with_vm != NULL ? 1 : 2;
    return client->job_count < share * MAX_WAITING_REQUESTS && client->job_bytes + bytes <= share * MAX_WAITING_BYTES;
}

void client_receive(Client *client, const char *text, size_t length) {
    Request request = request_parse(text, length);
    const Method *method = request.error == ERROR_NONE ? protocol_find_method(&request) : NULL;
    bool has_room = method != NULL && has_room_for(client, method, length);
    Job *job = has_room ? malloc(sizeof *job) : NULL;
    if (job != NULL) {
        *job = (Job){.method = method, .request = request, .bytes = length};
        Job **link = &client->jobs;
        while (*link != NULL) link = &(*link)->next;
        *link = job;
        client->job_count++;
        client->job_bytes += length;
        return;
    }
    if (request.error == ERROR_FAILED) {
        connection_drop(client->connection); // there is no id to reply to
    } else if (request.error != ERROR_NONE) {
        send_error(client, &request, request.error, request.reason, NULL);
    } else if (method == NULL) {
        char reason[256];
        snprintf(reason, sizeof reason, "'%.200s' wasn't found", request.method);
        send_error(client, &request, ERROR_NOT_FOUND, reason, NULL);
    } else {
        send_error(client, &request, ERROR_FAILED,
                   has_room ? NO_MEMORY : "Too many requests are waiting for the program", NULL);
    }
    request_release(&request);
}

// ---- On the server's thread ----

static void run_without_vm(Client *client, Job *job) {
    Message reply;
    Call call = {.client = client, .request = &job->request, .result = message_begin_reply(&reply, job->request.id)};
    job->method->without_vm(&call);
    send_reply(&call, &reply);
    free_job(job);
}

int64_t client_advance(Client *client) {
    console_log_catch_up(client);
    int64_t now = inspector_now();
    bool is_out_of_patience = client->waiting_since != NEVER && now >= client->waiting_since + PATIENCE_MILLISECONDS;
    for (Job **link = &client->jobs; *link != NULL && client_has_room(client);) {
        const Method *method = (*link)->method;
        bool is_its_turn = link == &client->jobs && client->running_job == NULL;
        bool may_go_ahead = is_out_of_patience && (is_its_turn || !method->keeps_its_turn);
        if (method->without_vm != NULL && (may_go_ahead || (is_its_turn && method->with_vm == NULL))) {
            run_without_vm(client, take_job(client, link));
            continue;
        }
        if (client->waiting_since == NEVER) client->waiting_since = now;
        if (is_its_turn) target_ask(client->target);
        if (!is_out_of_patience) break;
        link = &(*link)->next;
    }
    int64_t next_look = inspector_earlier(debugger_catch_up(client), evaluation_check_deadline(client));
    if (client->jobs == NULL || client->waiting_since == NEVER || is_out_of_patience || !client_has_room(client)) {
        return next_look;
    }
    return inspector_earlier(next_look, client->waiting_since + PATIENCE_MILLISECONDS);
}

// ---- On the VM thread ----

static int run_protected(lua_State *L) {
    Call *call = lua_touserdata(L, 1);
    lua_settop(L, 0);
    call->client->running_job->method->with_vm(call);
    return 0;
}

static void run_with_vm(Client *client, lua_State *L) {
    Job *job = client->running_job = take_job(client, &client->jobs);
    client->waiting_since = NEVER;
    target_wake_servers(client->target);
    inspector_unlock();

    Message reply;
    Call call = {.client = client, .request = &job->request, .L = L};
    call.result = message_begin_reply(&reply, job->request.id);
    if (lua_checkstack(L, 2)) {
        lua_pushcfunction(L, run_protected);
        lua_pushlightuserdata(L, &call);
        if (lua_pcall(L, 1, 0, 0) != LUA_OK) {
            call_fail(&call, "%s", lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "error in the state");
            lua_pop(L, 1);
        }
    } else {
        call_fail(&call, NO_MEMORY);
    }

    inspector_lock();
    send_reply(&call, &reply);
    client->running_job = NULL;
    client->waiting_since = NEVER;
    free_job(job);
    if (client->connection == NULL) target_ask(client->target);
    if (client->jobs != NULL) target_wake_servers(client->target);
}

// This nests, since the console's code has safe points too. A client is not freed while its job runs, so the walk can
// go on from it when the lock has been taken again.
void client_serve_all(Target *target, lua_State *L) {
    for (Client *client = target->clients, *next; client != NULL; client = next) {
        if (client->running_job == NULL) {
            client->waiting_since = NEVER;
            heap_profiler_catch_up(client, L);
            if (client->jobs != NULL && client->jobs->method->with_vm != NULL && client_has_room(client)) {
                run_with_vm(client, L);
            }
        }
        next = client->next;
        if (client->connection != NULL || client->running_job != NULL) continue;
        heap_profiler_catch_up(client, L);
        if (remote_objects_release_all(client, L)) client_destroy(client);
    }
}

// ---- Its life ----

Client *client_create(Target *target, Connection *connection) {
    Client *client = malloc(sizeof *client);
    if (client == NULL) return NULL;
    *client = (Client){.next = target->clients, .target = target, .connection = connection, .waiting_since = NEVER};
    target->clients = client;
    return client;
}

void client_leave(Client *client) {
    client->connection = NULL;
    client->shows_console = client->shows_sources = false;
    client->heap_options.size = 0;
    profiler_discard_recording(client);
    evaluation_end(client->target, client);
    while (client->jobs != NULL) free_job(take_job(client, &client->jobs));
    inspector_announce_progress();
    target_ask(client->target);
    if (client->running_job == NULL && client->heap_recording == NULL && client->last_object_id == 0) {
        client_destroy(client);
    }
}

void client_destroy(Client *client) {
    Client **link = &client->target->clients;
    while (*link != client) link = &(*link)->next;
    *link = client->next;
    // The console's own code has closed the state, by os.exit, and will not return.
    if (client->running_job != NULL) free_job(client->running_job);
    free(client);
}
