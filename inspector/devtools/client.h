// One DevTools client of one state: its waiting requests, its recordings and the objects that it holds.
//
// Thread: any that holds the lock, except where a function or a field says otherwise.
// Invariants:
//   - Requests are carried out in order, each on the thread that it needs. Once the VM thread has kept the client
//     waiting for a while, those that can do without it go ahead.
//   - A client that has left lasts until the VM thread has freed what it held there.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_CLIENT_H
#define TYCHO_INSPECTOR_DEVTOOLS_CLIENT_H

#include "base/thread.h"
#include "inspector/devtools/protocol.h"
#include "inspector/net/connection.h"
#include "inspector/target/target.h"

typedef struct Job Job;

struct Client {
    Client *next;
    Target *target;
    Connection *connection; // NULL once it has left
    Job *jobs;
    uint32_t job_count;
    size_t job_bytes;
    Job *running_job;      // on the VM thread, which has let go of the lock
    int64_t waiting_since; // for the VM thread; NEVER if it is not

    // Profiler
    bool may_profile;
    uint32_t interval_microseconds;
    CpuRecording *cpu_recording;

    // HeapProfiler
    TychoHeapOptions heap_options; // what it has asked for; `size` is 0 if that is no recording
    HeapRecording *heap_recording; // what it has; only the VM thread changes this
    bool has_stale_recording;      // that is one which it has ended

    // Debugger
    bool shows_sources;
    uint32_t announced_scripts;

    // Runtime
    bool shows_console;
    uint64_t next_line;
    // 0 until it has held something. It is the VM thread's own, but others may read it while no job runs.
    int64_t last_object_id;
};

// Returns NULL if there is no memory.
Client *client_create(Target *target, Connection *connection);

// Its connection has ended. This may free it.
void client_leave(Client *client);

// Frees one that has left, and forgets what it held in the state.
void client_destroy(Client *client);

// On the server's thread. Advancing carries out what it can, and returns when to call it again at the latest.
void client_receive(Client *client, const char *text, size_t length);
int64_t client_advance(Client *client);

// On the VM thread: carries out one request of each client, letting go of the lock meanwhile.
void client_serve_all(Target *target, lua_State *L);

// Finishes, sends and releases a message. If there was no memory for it, the client is dropped: it might wait for ever.
void client_send(Client *client, Message *message);

static inline bool client_has_room(const Client *client) {
    return client->connection != NULL && !client->connection->is_broken &&
           !connection_is_backlogged(client->connection);
}

// On the VM thread: waits until there is room for more. Returns false if the client has left, or is too slow and has
// been dropped.
bool client_await_room(Client *client);

#endif
