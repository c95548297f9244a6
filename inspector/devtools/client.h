// A state's DevTools clients: each one's waiting requests, its recordings and the objects that it holds.
//
// Thread: any that holds the lock, except where a function or a field says otherwise.
// Invariants:
//   - Requests are carried out in order, each on the thread that it needs. Once the VM thread has kept the client
//     waiting for a while, those that can do without it go ahead.
//   - A client that has left lasts until the VM thread has freed what it held there.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_CLIENT_H
#define TYCHO_INSPECTOR_DEVTOOLS_CLIENT_H

#include "base/thread.h"
#include "inspector/devtools/console_log.h"
#include "inspector/devtools/protocol.h"
#include "inspector/devtools/spool.h"
#include "inspector/net/connection.h"
#include "inspector/target/target.h"
#include "profiler/heap/recorder.h"

typedef struct Evaluation Evaluation;
typedef struct Job Job;

// The first member of what the debugger keeps for a state. Its functions are called as those of a ServiceType are.
typedef struct DevToolsPart DevToolsPart;
struct DevToolsPart {
    void (*serve)(DevToolsPart *part, lua_State *L);
    void (*reset_in_child)(DevToolsPart *part);
    void (*destroy)(DevToolsPart *part);
};

// What all clients of one state share.
struct DevTools {
    Service service;
    Client *clients;        // also those that have left, while the VM still holds something of theirs
    Evaluation *evaluation; // the innermost one that is running, or NULL
    ConsoleLog log;
    size_t heap_bytes; // when the VM thread last looked
    bool is_held;      // until a client lets it run
    bool waits_for_clients;
    bool holds_collector;     // for a pause; the VM thread's own
    DevToolsPart *debugging;  // NULL until a client enables the debugger
    const char *pause_reason; // why the next instruction is to pause, or NULL
};

// What a client has told the debugger. All zeros unless it has enabled that.
typedef struct ClientDebugging {
    uint64_t session;
    uint64_t known_stop; // the latest that it has been told of
    bool pauses_on_caught;
    bool pauses_on_uncaught;
    bool ignores_breakpoints;
    bool skips_pauses;
    struct UrlPattern *ignored_scripts;
    SinkMemory events; // that wait for scripts to be announced
} ClientDebugging;

// Returns NULL if the target has never been on a DevTools server.
static inline DevTools *devtools_of(const Target *target) {
    return (DevTools *)target->services[SERVER_DEVTOOLS];
}

struct Client {
    ConnectionHandler handler;
    Client *next;
    Target *target; // NULL once it is destroyed
    DomainList domains;
    Connection *connection; // NULL once it has left
    Job *jobs;
    uint32_t job_count;
    bool has_server_job; // the server's thread is carrying one out
    size_t job_bytes;
    Job *vm_job;           // that the VM thread is carrying out, or NULL
    Job *paused_job;       // one in whose code the program has paused, or NULL
    int64_t waiting_since; // for the VM thread; NEVER if it is not
    int64_t reported_wait; // the `waiting_since` that the user has been told about

    // A thread that lets go of the lock while it works on the client sets its flag, which keeps it from being freed.
    bool is_in_use_by_vm;
    bool is_in_use_by_server;

    // Profiler
    bool may_profile;
    uint32_t interval_microseconds;
    CpuRecording *cpu_recording;

    // HeapProfiler
    TychoHeapOptions heap_options; // what it has asked for; `size` is 0 if that is no recording
    HeapRecording *heap_recording; // what it has; only the VM thread changes this
    Spool spool;                   // see snapshot_output.h
    bool has_stale_recording;      // `heap_recording` is one that it has ended
    bool is_sending_snapshot;      // so its reply waits, and every later one

    // Only the VM thread changes these, with the lock. It frees them once the client has left.
    struct ClientCoverage *coverage;
    struct ClientTimeline *timeline;

    // Debugger
    ClientDebugging debug;
    uint32_t announced_scripts;
    int64_t first_object_of_pause; // 0 while the program runs

    // Runtime
    bool shows_console;
    uint64_t next_line;
    // 0 until it has held something. It is the VM thread's own, but others may read it while no job runs.
    int64_t last_object_id;
};

// Returns NULL if there is no memory.
Client *client_create(Target *target, Connection *connection, DomainList domains);

// Frees one that has left, and forgets what it held in the state.
void client_destroy(Client *client);

// On the VM thread: carries out one request of each client, letting go of the lock meanwhile.
void client_serve_all(DevTools *devtools, lua_State *L);

// On the VM thread, which lets go of the lock meanwhile: does work for the call's client that is no request's, in
// protected mode. It gets copies of the top `argument_count` values. An error fails the call.
void client_work(Call *call, void (*work)(Call *call));

// On the VM thread: between these two, later requests are carried out though the present one has not ended.
void client_set_job_aside(Client *client);
void client_take_job_up(Client *client);

// Whether the VM thread has left a reply for the server's thread to send.
bool client_awaits_server(const Client *client);

// Finishes, sends and releases a message. If there was no memory for it, the client is dropped: it might wait for ever.
void client_send(Client *client, Message *message);

static inline bool client_has_room(const Client *client) {
    return client->connection != NULL && !client->connection->is_broken &&
           !connection_is_backlogged(client->connection);
}

#endif
