// The methods of the DevTools protocol, and the messages that they write. Each file in domains/ has one domain's.
//
// Thread: a method's own functions say. A message belongs to the thread that began it.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_PROTOCOL_H
#define TYCHO_INSPECTOR_DEVTOOLS_PROTOCOL_H

#include "lua.h"

#include "base/printf_format.h"
#include "inspector/devtools/request_reader.h"
#include "profiler/output/json.h"

// A state has one execution context.
enum { CONTEXT_ID = 1 };

typedef struct Client Client;

// The library that reads requests. Load it before a server starts.
extern PrivateLibrary request_library;

static inline const RequestReader *request_reader(void) {
    return request_library.functions;
}

// JSON on its way into memory. It must not move once it has begun.
typedef struct Message {
    Json json;
    SinkMemory memory;
    Sink sink;
} Message;

Json *message_begin(Message *message);
void message_release(Message *message);

// Closes an event or a reply. Returns false if there was no memory for it.
bool message_finish(Message *message);

// These leave the `params` or `result` object open for its members; client_send closes it.
Json *message_begin_event(Message *message, const char *name);
Json *message_begin_reply(Message *message, int32_t id);

// A request that is being carried out.
typedef struct Call {
    Client *client;
    const Request *request;
    lua_State *L; // NULL unless it is with the VM
    Json *result;
    int argument_count; // for client_work
    ErrorCode error;
    char reason[256];
} Call;

// The reply becomes an error, whatever has been written to `result`.
PRINTF_FORMAT(2, 3) void call_fail(Call *call, const char *format, ...);

// Each of these reads a parameter, named as for find_parameter. One of the wrong type fails the call, as does a missing
// one that has no fallback, so look at `error` before acting. A NULL fallback is none; a flag's is false.
const char *call_read_text(Call *call, const char *name, const char *fallback);
double call_read_number(Call *call, const char *name, double fallback);
int32_t call_read_integer(Call *call, const char *name);
bool call_read_flag(Call *call, const char *name);

typedef struct Method Method;
struct Method {
    const char *name;
    // On the VM thread, without the lock, and in protected mode. May be NULL.
    void (*with_vm)(Call *call);
    // On the server's thread, with the lock, if there is no `with_vm` or the VM thread is slow to come. May be NULL.
    void (*without_vm)(Call *call);
    // It would go wrong if it overtook requests that wait for the VM thread.
    bool keeps_its_turn;
    // The reply of `with_vm` must follow the domains' pending events, so the server's thread sends it.
    bool replies_after_events;
    // Returns another method that stands for this one, given the request's parameters, or NULL. May be NULL.
    const Method *(*find_variant)(const Request *request);
};

// Both lists end with NULL. The functions are what a domain does between requests, and may be NULL.
typedef struct Domain {
    const char *name;
    const Method *methods;
    const char *const *events;

    // On the server's thread, with the lock: sends the events that the client has not had, and returns when to call it
    // again at the latest. If it lets go of the lock, the client may leave and its state may close meanwhile.
    int64_t (*send_pending)(Client *client);

    // On the VM thread, without the lock: does what the client asked for, or left behind, while that thread was away.
    void (*serve)(Client *client, lua_State *L);

    // With the lock: the client has left.
    void (*leave)(Client *client);

    // With the lock: frees what `serve` has not, since the state is closing.
    void (*destroy)(Client *client);
} Domain;

// It ends with NULL.
typedef const Domain *const *DomainList;

// Returns NULL if there is no such method.
const Method *protocol_find_method(DomainList domains, const Request *request);

// Lists the domains, methods and events, from which clients such as chrome-remote-interface make their functions.
void protocol_describe(DomainList domains, Json *json);

#endif
