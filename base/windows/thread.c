// The threads and watchers of thread.h, on Windows, which has no signals.
//
// Invariant: a thread takes the loader's lock as it begins and as it ends, and the host may call us with that lock
// held, from DllMain or as one of its threads ends. So nothing here waits for a thread to begin or to end, but only for
// its function to return. The DLL stays loaded for what comes after that.
#include "base/thread.h"

#include "base/host_process.h"
#include "base/os.h"
#include "base/windows/thread_record.h"

#include <stdlib.h>
#include <winternl.h>

static HRESULT (*set_description)(HANDLE thread, const wchar_t *name);
static NTSTATUS (*query_thread)(HANDLE thread, int kind, void *out, ULONG bytes, ULONG *out_bytes);

// Looking them up later could wait for the loader's lock while holding one of ours.
__attribute__((constructor)) static void find_functions(void) {
    set_description = (__typeof__(set_description))win32_find_function(L"kernelbase.dll", "SetThreadDescription");
    query_thread = (__typeof__(query_thread))win32_find_function(L"ntdll.dll", "NtQueryInformationThread");
}

// ---- Threads ----

typedef enum { THREAD_STARTING, THREAD_RUNNING, THREAD_DONE } ThreadPhase;

// It is listed until it is joined or detached. All are under `lock`.
typedef struct StartedThread {
    struct StartedThread *next;
    const char *name;
    void *(*run)(void *);
    void *argument;
    HANDLE handle; // which keeps its id from being used again
    DWORD id;
    ThreadPhase phase;
    int holder_count;
} StartedThread;

static Mutex lock;
static Condition has_returned;
static StartedThread *first_thread;

static void release(StartedThread *thread) {
    if (--thread->holder_count > 0) return;
    CloseHandle(thread->handle);
    free(thread);
}

static DWORD WINAPI begin_thread(void *argument) {
    StartedThread *thread = argument;
    mutex_lock(&lock);
    if (thread->phase == THREAD_STARTING) {
        thread->phase = THREAD_RUNNING;
        mutex_unlock(&lock);
        os_thread_set_name(thread->name);
        thread->run(thread->argument);
        mutex_lock(&lock);
        thread->phase = THREAD_DONE;
        condition_wake_all(&has_returned);
    }
    release(thread);
    mutex_unlock(&lock);
    return 0;
}

bool os_thread_start(OsThread *out, const char *name, void *(*run)(void *), void *argument) {
    enum { STACK_BYTES = 8 << 20 }; // as on Linux; the host's own default may be far less
    StartedThread *thread = os_has_killed_other_threads() ? NULL : malloc(sizeof *thread);
    if (thread == NULL) return false;
    *thread = (StartedThread){.name = name, .run = run, .argument = argument, .holder_count = 2};
    os_keep_own_code_loaded();
    mutex_lock(&lock);
    thread->handle =
        CreateThread(NULL, STACK_BYTES, begin_thread, thread, STACK_SIZE_PARAM_IS_A_RESERVATION, &thread->id);
    bool is_started = thread->handle != NULL;
    if (is_started) {
        thread->next = first_thread;
        first_thread = thread;
        out->handle = thread->id;
    } else {
        free(thread);
    }
    mutex_unlock(&lock);
    return is_started;
}

static StartedThread *take_off_list(OsThread wanted) {
    StartedThread **link = &first_thread;
    while ((*link)->id != wanted.handle) link = &(*link)->next;
    StartedThread *thread = *link;
    *link = thread->next;
    return thread;
}

void os_thread_join(OsThread thread) {
    mutex_lock(&lock);
    StartedThread *started = take_off_list(thread);
    while (started->phase == THREAD_RUNNING && !os_has_killed_other_threads()) condition_wait(&has_returned, &lock);
    started->phase = THREAD_DONE;
    release(started);
    mutex_unlock(&lock);
}

void os_thread_detach(OsThread thread) {
    mutex_lock(&lock);
    release(take_off_list(thread));
    mutex_unlock(&lock);
}

OsThread os_thread_current(void) {
    return (OsThread){GetCurrentThreadId()};
}

bool os_thread_is_current(OsThread thread) {
    return thread.handle == GetCurrentThreadId();
}

void os_thread_yield(void) {
    SwitchToThread();
}

long os_thread_count_sleeps(void) {
    return -1;
}

bool os_thread_set_cancellable(bool is_cancellable) {
    (void)is_cancellable;
    return false;
}

void os_thread_block_signals(SignalMask *out_outer) {
    (void)out_outer;
}

void os_thread_restore_signals(const SignalMask *outer) {
    (void)outer;
}

void os_thread_set_name(const char *name) {
    wchar_t wide[16];
    if (set_description != NULL && MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, sizeof wide / sizeof *wide) > 0)
        set_description(GetCurrentThread(), wide);
}

// The process ends when main returns, whatever other threads it has.
bool os_host_threads_have_ended(void) {
    return false;
}

// ---- Watchers ----

// SYSTEM_THREAD_INFORMATION, as Microsoft documents it.
typedef struct ThreadInformation {
    int64_t times[3];
    ULONG wait_time;
    void *start_address;
    HANDLE process_id;
    HANDLE thread_id;
    LONG priorities[2];
    ULONG switch_count;
    ULONG state;
    ULONG wait_reason;
} ThreadInformation;

enum { ONE_THREAD_INFORMATION = 40, STATE_RUNNING = 2, STATE_WAITING = 5 };

static bool read_information(HANDLE thread, ThreadInformation *out) {
    return query_thread != NULL && query_thread(thread, ONE_THREAD_INFORMATION, out, sizeof *out, NULL) >= 0;
}

// Windows 10 answers for one thread, but Microsoft does not promise that. So the answer is trusted only if it is right
// about the thread that asks.
static bool can_read_run_states(void) {
    ThreadInformation own;
    return read_information(GetCurrentThread(), &own) && own.state == STATE_RUNNING &&
           HandleToULong(own.thread_id) == GetCurrentThreadId();
}

// Windows raises the priority of a thread that has just woken, as far as this one. At any lower, the watcher would wait
// until a short burst of work had ended, and see only sleep.
Watcher watcher_begin(void) {
    ThreadRecord *own = thread_record_open();
    if (own != NULL) thread_record_add_timer(own);
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_TIME_CRITICAL);
    DWORD_PTR processors = 0, all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &processors, &all);
    return (Watcher){.reads_run_states = can_read_run_states(),
                     .has_one_processor = __builtin_popcountll(processors) == 1,
                     .clock_step_nanoseconds = cpu_clock_step_nanoseconds()};
}

RunState watcher_read_run_state(Watcher *watcher, CpuClock thread) {
    (void)watcher;
    ThreadRecord *record = thread_record_lock(thread);
    if (record == NULL) return RUN_STATE_UNKNOWN;
    ThreadInformation found;
    bool is_known = read_information(record->thread, &found);
    mutex_unlock(&record->lock);
    return !is_known ? RUN_STATE_UNKNOWN : found.state == STATE_WAITING ? RUN_STATE_ASLEEP : RUN_STATE_RUNNABLE;
}

RunState watcher_explain_wait(Watcher *watcher, CpuClock thread) {
    (void)watcher, (void)thread;
    return RUN_STATE_RUNNABLE;
}

bool watcher_read_registers(Watcher *watcher, CpuClock thread, BlockedRegisters *out) {
    (void)watcher, (void)thread, (void)out;
    return false;
}
