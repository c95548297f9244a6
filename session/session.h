// Carries out the profiler's flags for one state: starts the recorders, and has them write their files however the
// state or the process ends.
//
// Thread: the VM thread, except where a recorder's hook says otherwise. One process-wide lock is held around every
// hook, so no two run at once, and a state cannot close while another thread writes its files.
#ifndef TYCHO_SESSION_SESSION_H
#define TYCHO_SESSION_SESSION_H

#include "base/thread.h"
#include "profiler/state/profiler.h"
#include "session/options.h"
#include "vm/observe/interrupts.h"

typedef struct Session Session;

// What a family of flags does. `L` is the running state on the VM thread; where it is NULL, the hook is on another
// thread, and the VM thread may be running or blocked for good. A hook may be NULL. None may raise.
typedef struct SessionRecorder {
    // Starts what the options ask for, if anything. On failure, says why with session_complain.
    TychoStatus (*start)(Session *session, lua_State *L);

    // The program's data is about to go: the script is returning or failing with its locals still on the stack, or
    // the state is closing, or the VM thread is in exit() or has halted for a fatal signal.
    // Called at most once, and always with `L`.
    void (*script_ending)(Session *session, lua_State *L);

    // One of the options' signals arrived, perhaps another recorder's. On another thread.
    void (*signalled)(Session *session, int signal_number);

    // Writes the files and reports. Called once: after the last finalizer, in exit(), or before a signal kills.
    void (*finish)(Session *session, lua_State *L);

    // Frees what `start` made, even if that failed or never ran. On the VM thread, as the state closes.
    void (*release)(Session *session);
} SessionRecorder;

extern const SessionRecorder session_cpu_recorder;
extern const SessionRecorder session_heap_recorder;

struct Session {
    ProfilerPart part;
    Profiler *profiler;
    Options options; // the folders that it writes to are absolute, and never NULL
    struct CpuSession *cpu;
    struct HeapSession *heap;

    // The rest is for session.c and files.c.
    _Atomic(Session *) next;
    Interrupt after_fork;
    Interrupt halt;
    int64_t start_time; // by the calendar
    OsThread thread;    // the one that made it
    uint32_t number;    // among the process's sessions, from 0
    bool is_inherited;  // by a forked child
    bool watches_script;
    bool script_has_ended;
    bool has_finished;
};

// Before any state exists

// Reads TYCHO_OPTIONS into empty options. After a mistake, says so in one line on stderr, and leaves them empty.
void session_read_environment(Options *options);

// Makes the folders absolute, and creates those that will be written to. On failure, says why.
TychoStatus session_prepare_files(Options *options);

// Takes over the options for session_start_by_default, having prepared their files. On failure, says why.
bool session_set_default_options(Options *options);

const Options *session_default_options(void);

// A state's life. All but the first do nothing for a state without a session.

// If this fails, it says why, and the state runs on.
void session_start_by_default(lua_State *L);

// The next lua_call or lua_pcall is of the script, whose return ends the program.
void session_watch_script(lua_State *L);

// For message handlers: if the script is being watched, it has failed.
void session_note_failure(lua_State *L);

// For lifecycle_state_closing and lifecycle_state_closed.
void session_end_script(lua_State *L);
void session_close(lua_State *L);

// The DevTools and pprof servers, which have a lock of their own, and may wait for a client. So call these without the
// sessions' lock. In a build without the servers they do nothing.

// On failure, says why, and the session goes on.
TychoStatus session_start_servers(const Session *session, lua_State *L);

// For lifecycle_state_closing; a state need not have a session.
void session_await_clients(lua_State *L);

// On any thread, before a signal ends the process.
void session_remove_socket_files(void);

// For recorders, on any thread, inside a hook

// Sleeps for a millisecond, between looks at what another thread is doing.
void session_pause(void);

// Prints "tycho: ", the message and a newline on stderr.
__attribute__((format(printf, 1, 2))) void session_complain(const char *format, ...);

typedef struct SessionFile {
    const char *folder;
    const char *name;      // as the user gave it, or NULL for Node's pattern
    const char *prefix;    // of that pattern: "CPU" or "Heap"
    const char *extension; // likewise, without the dot
    uint32_t ordinal;      // how many files this recorder has written before for this session
} SessionFile;

// Returns the path for a recorder's next file, for the caller to free; or NULL, having complained. `${pid}` is
// expanded. A name that the user gave is made distinct for each further state, child process and file.
char *session_make_path(const Session *session, const SessionFile *file);

// Complains, with the path and errno's text, unless `status` is TYCHO_OK.
void session_report_save(TychoStatus status, const char *path);

// Likewise for a report on stderr.
void session_report_printing(TychoStatus status);

#endif
