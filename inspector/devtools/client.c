// Queues a client's requests, and hands each to the thread that it needs. See client.h.
#include "inspector/devtools/client.h"

#include "inspector/devtools/remote_objects.h"
#include "inspector/target/message.h"

#include <stdlib.h>

enum { PATIENCE_MILLISECONDS = 200, REPORTED_WAIT_MILLISECONDS = 1000 };

struct Job {
    Job *next;
    const Method *method;
    Request request;
    size_t bytes;
    SinkMemory reply; // that the VM thread has written, and left for the server's thread to send
};

// ---- Replies ----

static bool try_to_send(Client *client, Message *message) {
    bool is_whole = message_finish(message);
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

// ---- The queue ----

static Job *take_job(Client *client, Job **link) {
    Job *job = *link;
    *link = job->next;
    client->job_count--;
    client->job_bytes -= job->bytes;
    return job;
}

static void put_job(Client *client, Job **link, Job *job) {
    job->next = *link;
    *link = job;
    client->job_count++;
    client->job_bytes += job->bytes;
}

static void free_job(Job *job) {
    free(job->reply.bytes);
    request_reader()->release(&job->request);
    free(job);
}

// A queue that a blocked VM has let fill up must still take the request that stops a recording.
static bool has_room_for(const Client *client, const Method *method, size_t bytes) {
    uint32_t share = method->with_vm != NULL ? 1 : 2;
    return client->job_count < share * MAX_WAITING_REQUESTS && client->job_bytes + bytes <= share * MAX_WAITING_BYTES;
}

static void receive(ConnectionHandler *handler, const char *text, size_t length) {
    Client *client = (Client *)handler;
    Request request = request_reader()->parse(text, length);
    const Method *method = request.error == ERROR_NONE ? protocol_find_method(client->domains, &request) : NULL;
    bool has_room = method != NULL && has_room_for(client, method, length);
    Job *job = has_room ? malloc(sizeof *job) : NULL;
    if (job != NULL) {
        *job = (Job){.method = method, .request = request, .bytes = length};
        Job **link = &client->jobs;
        while (*link != NULL) link = &(*link)->next;
        put_job(client, link, job);
        return;
    }
    if (request.error == ERROR_FAILED) {
        connection_drop(client->connection); // there is no id to reply to
    } else if (request.error != ERROR_NONE) {
        send_error(client, &request, request.error, request.reason, NULL);
    } else if (method == NULL) {
        char reason[256];
        snprintf(reason, sizeof reason, "'%.200s' wasn't found", request.method);
        send_error(client, &request, ERROR_NO_SUCH_METHOD, reason, NULL);
    } else {
        send_error(client, &request, ERROR_FAILED,
                   has_room ? NO_MEMORY : "Too many requests are waiting for the program", NULL);
    }
    request_reader()->release(&request);
}

// ---- On the server's thread ----

static int64_t send_pending_events(Client *client) {
    int64_t next_deadline = NEVER;
    for (DomainList domain = client->domains; *domain != NULL && client->connection != NULL; domain++) {
        if ((*domain)->send_pending != NULL) {
            next_deadline = deadline_earlier(next_deadline, (*domain)->send_pending(client));
        }
    }
    return next_deadline;
}

// Returns as send_pending_events does.
static int64_t run_without_vm(Client *client, Job *job) {
    Message reply;
    Call call = {.client = client, .request = &job->request, .result = message_begin_reply(&reply, job->request.id)};
    client->has_server_job = true;
    if (job->reply.bytes == NULL) job->method->without_vm(&call);
    int64_t next_deadline = send_pending_events(client);
    if (job->reply.bytes == NULL) {
        send_reply(&call, &reply);
    } else if (client->connection != NULL) {
        connection_send_message(client->connection, job->reply.bytes, job->reply.length);
    }
    client->has_server_job = false;
    free_job(job);
    return next_deadline;
}

static int64_t find_end_of_patience(const Client *client) {
    return client->waiting_since == NEVER ? NEVER : client->waiting_since + PATIENCE_MILLISECONDS;
}

// Returns a job that the server's thread may carry out now, or NULL. It asks for the VM thread if the first needs that.
static Job *take_server_job(Client *client, int64_t now) {
    if (client->is_sending_snapshot) return NULL;
    bool is_out_of_patience = now >= find_end_of_patience(client);
    for (Job **link = &client->jobs; *link != NULL && client_has_room(client); link = &(*link)->next) {
        const Method *method = (*link)->method;
        bool is_its_turn = link == &client->jobs && client->vm_job == NULL;
        bool may_go_ahead = is_out_of_patience && (is_its_turn || !method->keeps_its_turn);
        if ((*link)->reply.bytes != NULL ||
            (method->without_vm != NULL && (may_go_ahead || (is_its_turn && method->with_vm == NULL)))) {
            return take_job(client, link);
        }
        if (client->waiting_since == NEVER) client->waiting_since = now;
        if (is_its_turn) target_ask(client->target);
        if (!is_out_of_patience) break;
    }
    return NULL;
}

// Says once, in the client's console or else on stderr, that the program keeps a request waiting. Returns when to call
// it again at the latest. It may let go of the lock.
static int64_t report_wait(Client *client, int64_t now) {
    const Job *job = client->jobs;
    if (job == NULL || client->waiting_since == NEVER || client->reported_wait == client->waiting_since ||
        client->vm_job != NULL || !client_has_room(client))
        return NEVER;
    int64_t due = client->waiting_since + REPORTED_WAIT_MILLISECONDS;
    if (now < due) return due;
    client->reported_wait = client->waiting_since;
    char text[128];
    snprintf(text, sizeof text, "%.60s waits until the program next runs Lua", job->request.method);
    if (client->shows_console) {
        console_log_warn(client, text);
    } else {
        inspector_unlock();
        inspector_print("tycho: %s", text);
        inspector_lock();
    }
    return NEVER;
}

static int64_t advance(ConnectionHandler *handler) {
    Client *client = (Client *)handler;
    client->is_in_use_by_server = true;
    int64_t next_deadline = send_pending_events(client);
    int64_t now = deadline_after(0);
    for (Job *job; (job = take_server_job(client, now)) != NULL;) next_deadline = run_without_vm(client, job);
    int64_t end_of_patience = find_end_of_patience(client);
    if (client->jobs != NULL && client_has_room(client) && end_of_patience > now) {
        next_deadline = deadline_earlier(next_deadline, end_of_patience);
    }
    next_deadline = deadline_earlier(next_deadline, report_wait(client, now));
    client->is_in_use_by_server = false;
    if (client->target == NULL) free(client);
    return next_deadline;
}

// ---- On the VM thread ----

typedef struct Work {
    Call *call;
    void (*run)(Call *call);
} Work;

static int run_work(lua_State *L) {
    const Work *work = lua_touserdata(L, -1);
    lua_pop(L, 1);
    work->run(work->call);
    return 0;
}

static void run_protected(Work work) {
    lua_State *L = work.call->L;
    int count = work.call->argument_count;
    if (!lua_checkstack(L, 2 + count)) {
        call_fail(work.call, NO_MEMORY);
        return;
    }
    lua_pushcfunction(L, run_work);
    for (int copied = 0; copied < count; copied++) lua_pushvalue(L, -1 - count);
    lua_pushlightuserdata(L, &work);
    if (lua_pcall(L, count + 1, 0, 0) == LUA_OK) return;
    call_fail(work.call, "%s", lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "error in the state");
    lua_pop(L, 1);
}

// A safe point may have come and gone while the client could not be served.
static void ask_if_needed(const Client *client) {
    if (client->jobs != NULL || client->connection == NULL) target_ask(client->target);
}

void client_work(Call *call, void (*work)(Call *call)) {
    Client *client = call->client;
    bool was_in_use = client->is_in_use_by_vm;
    client->is_in_use_by_vm = true;
    inspector_unlock();
    run_protected((Work){call, work});
    inspector_lock();
    client->is_in_use_by_vm = was_in_use;
    ask_if_needed(client);
}

void client_set_job_aside(Client *client) {
    client->paused_job = client->vm_job;
    client->vm_job = NULL;
    client->is_in_use_by_vm = false;
    target_wake_servers(client->target);
}

void client_take_job_up(Client *client) {
    client->vm_job = client->paused_job;
    client->paused_job = NULL;
    client->is_in_use_by_vm = true;
}

static void run_with_vm(Client *client, lua_State *L) {
    Job *job = client->vm_job = take_job(client, &client->jobs);
    client->waiting_since = NEVER;
    target_wake_servers(client->target);
    inspector_unlock();

    Message reply;
    Call call = {.client = client, .request = &job->request, .L = L};
    call.result = message_begin_reply(&reply, job->request.id);
    run_protected((Work){&call, job->method->with_vm});

    inspector_lock();
    client->vm_job = NULL;
    client->waiting_since = NEVER;
    if (!job->method->replies_after_events || call.error != ERROR_NONE || client->connection == NULL) {
        send_reply(&call, &reply);
        free_job(job);
    } else if (message_finish(&reply)) {
        job->reply = reply.memory;
        put_job(client, &client->jobs, job);
    } else {
        call_fail(&call, NO_MEMORY);
        send_reply(&call, &reply);
        free_job(job);
    }
    if (client->jobs != NULL) target_wake_servers(client->target);
}

static void serve_domains(Client *client, lua_State *L) {
    inspector_unlock();
    for (DomainList domain = client->domains; *domain != NULL; domain++) {
        if ((*domain)->serve != NULL) (*domain)->serve(client, L);
    }
    inspector_lock();
}

// Returns whether the state now holds nothing of the client's. That may allocate, and so call the host.
static bool release_from_state(Client *client, lua_State *L) {
    serve_domains(client, L);
    inspector_unlock();
    bool is_released = remote_objects_release_all(client, L);
    inspector_lock();
    return is_released;
}

bool client_awaits_server(const Client *client) {
    return client->jobs != NULL && client->jobs->reply.bytes != NULL;
}

static bool has_job_for_vm(const Client *client) {
    const Job *job = client->jobs;
    return job != NULL && job->method->with_vm != NULL && job->reply.bytes == NULL && !client->has_server_job &&
           client_has_room(client);
}

// This nests, since the console's code has safe points too.
void client_serve_all(DevTools *devtools, lua_State *L) {
    for (Client *client = devtools->clients, *next; client != NULL; client = next) {
        bool is_finished = false;
        if (!client->is_in_use_by_vm) {
            client->is_in_use_by_vm = true;
            serve_domains(client, L);
            client->waiting_since = NEVER;
            if (has_job_for_vm(client)) run_with_vm(client, L);
            is_finished = client->connection == NULL && client->paused_job == NULL && release_from_state(client, L);
            client->is_in_use_by_vm = false;
        }
        next = client->next;
        if (is_finished) client_destroy(client);
    }
}

// ---- Its life ----

static bool has_parts_in_state(const Client *client) {
    return client->heap_recording != NULL || client->coverage != NULL || client->timeline != NULL ||
           client->last_object_id != 0 || client->paused_job != NULL;
}

static void leave(ConnectionHandler *handler) {
    Client *client = (Client *)handler;
    client->connection = NULL;
    for (DomainList domain = client->domains; *domain != NULL; domain++) {
        if ((*domain)->leave != NULL) (*domain)->leave(client);
    }
    while (client->jobs != NULL) free_job(take_job(client, &client->jobs));
    inspector_announce_progress();
    target_ask(client->target);
    if (!client->is_in_use_by_vm && !has_parts_in_state(client)) client_destroy(client);
}

Client *client_create(Target *target, Connection *connection, DomainList domains) {
    Client *client = malloc(sizeof *client);
    if (client == NULL) return NULL;
    *client = (Client){.handler = {advance, receive, leave},
                       .next = devtools_of(target)->clients,
                       .target = target,
                       .domains = domains,
                       .connection = connection,
                       .waiting_since = NEVER};
    devtools_of(target)->clients = client;
    return client;
}

void client_destroy(Client *client) {
    Client **link = &devtools_of(client->target)->clients;
    while (*link != client) link = &(*link)->next;
    *link = client->next;
    for (DomainList domain = client->domains; *domain != NULL; domain++) {
        if ((*domain)->destroy != NULL) (*domain)->destroy(client);
    }
    // The console's own code has closed the state, by os.exit, and will not return.
    if (client->vm_job != NULL) free_job(client->vm_job);
    if (client->paused_job != NULL) free_job(client->paused_job);
    client->target = NULL;
    if (!client->is_in_use_by_server) free(client);
}
