// What base/ asks of Linux that POSIX does not give, with shortcuts for glibc.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "base/os.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/fast_stdio.h"
#include "base/file_time.h"
#include "base/linux/thread_id.h"
#include "base/pointer_tag.h"
#include "base/posix/own_threads.h"
#include "base/posix/timespec.h"
#include "base/thread.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define HAS_ONE_THREAD __libc_single_threaded
#else
#define HAS_ONE_THREAD false
#endif

// ---- clock.h and file_time.h ----

int64_t clock_now_nanoseconds(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_unix_nanoseconds(void) {
    return read_clock(CLOCK_REALTIME);
}

CpuClock cpu_clock_of_current_thread(void) {
    clockid_t clock;
    pthread_getcpuclockid(pthread_self(), &clock);
    return clock;
}

int64_t cpu_clock_read(CpuClock clock) {
    return read_clock((clockid_t)clock);
}

// The first thread keeps its clock for as long as any other lives, but takes the link to the program with it.
bool cpu_clock_thread_has_ended(CpuClock clock) {
    if (thread_id_of(clock) != getpid()) return cpu_clock_read(clock) == 0;
    char byte;
    return readlink("/proc/self/exe", &byte, 1) < 0 && errno == ENOENT && access("/proc/self", F_OK) == 0;
}

int64_t file_time_written(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? from_file_timespec(status.st_mtim) : 0;
}

// ---- thread.h ----

long os_thread_count_sleeps(void) {
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : -1;
}

// The filters of systemd and of programs themselves kill on a call that they refuse, and they need the no_new_privs
// flag unless they are root's. A container's runtime installs its filter without the flag, and that only fails the
// call.
static bool may_try_any_system_call(void) {
    if (prctl(PR_GET_SECCOMP) <= 0) return true;
    return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0 &&
           (access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0);
}

// Since Linux 6.6 a thread that wakes lets the running one finish its slice, which is longer than a server's burst of
// work. Since 6.12 any thread may ask for a shorter slice than the others', and then it goes first.
static bool ask_for_short_slice(void) {
    enum { SHORTEST_SLICE_NANOSECONDS = 100000 };
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return false;
    if (attributes.policy != SCHED_OTHER || attributes.slice <= SHORTEST_SLICE_NANOSECONDS) return false;
    attributes.slice = SHORTEST_SLICE_NANOSECONDS;
    return syscall(SYS_sched_setattr, 0, &attributes, 0) == 0;
}

// With an empty table of its own, a thread can open files without taking a number that the host is about to use.
static bool leave_shared_descriptors(void) {
    enum { CLOSE_RANGE_CALL = 436, UNSHARE_FIRST = 2 }; // the same on every processor, and absent from older headers
#ifdef TYCHO_SANITIZE
    unsigned first = STDERR_FILENO + 1; // for the sanitizer's reports
#else
    unsigned first = 0;
#endif
    return syscall(CLOSE_RANGE_CALL, first, ~0U, UNSHARE_FIRST) == 0;
}

// Older schedulers let a thread that mostly sleeps go first. Some of those kernels also raise a CPU timer's signal
// inside a system call, where it can cut a wait short.
static bool lets_slices_finish(void) {
    struct utsname system;
    if (uname(&system) != 0) return false;
    char *rest = NULL;
    long major = strtol(system.release, &rest, 10);
    return major > 6 || (major == 6 && strtol(rest + 1, NULL, 10) >= 6);
}

static bool has_one_processor(void) {
    cpu_set_t processors;
    return sched_getaffinity(0, sizeof processors, &processors) == 0 && CPU_COUNT(&processors) == 1;
}

enum { THREAD_STATUS, THREAD_SCHEDULING, THREAD_SYSTEM_CALL, OWN_SCHEDULING };

Watcher watcher_begin(void) {
    prctl(PR_SET_TIMERSLACK, 1);
    bool may_try = may_try_any_system_call(), preempts = may_try && ask_for_short_slice();
    bool has_one = has_one_processor();
    return (Watcher){.reads_run_states = may_try && leave_shared_descriptors(),
                     .has_one_processor = has_one,
                     .can_starve = has_one && !preempts && lets_slices_finish(),
                     .files = {-1, -1, -1, -1}};
}

static void close_watched_file(Watcher *watcher, int file) {
    if (watcher->files[file] >= 0) syscall(SYS_close, watcher->files[file]);
    watcher->files[file] = -1;
}

// Leaves `text` as it is on failure. These are bare system calls, since a sanitizer keeps one table of descriptors.
static void read_watched_file(Watcher *watcher, CpuClock thread, int file, char *text, size_t bytes) {
    if (watcher->thread != thread) {
        for (int other = THREAD_STATUS; other < OWN_SCHEDULING; other++) close_watched_file(watcher, other);
        watcher->thread = thread;
    }
    if (watcher->files[file] < 0) {
        static const char *const names[] = {"stat", "sched", "syscall", "sched"};
        char path[48];
        snprintf(path, sizeof path, "/proc/self/task/%d/%s",
                 (int)thread_id_of(file == OWN_SCHEDULING ? cpu_clock_of_current_thread() : thread), names[file]);
        watcher->files[file] = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
    }
    if (syscall(SYS_pread64, watcher->files[file], text, bytes - 1, (off_t)0) < 0) close_watched_file(watcher, file);
}

// The line starts "4711 (name) R".
RunState watcher_read_run_state(Watcher *watcher, CpuClock thread) {
    char line[48] = "";
    read_watched_file(watcher, thread, THREAD_STATUS, line, sizeof line);
    const char *name_end = strrchr(line, ')');
    if (name_end == NULL) return RUN_STATE_UNKNOWN;
    return strncmp(name_end, ") R", 3) == 0 ? RUN_STATE_RUNNABLE : RUN_STATE_ASLEEP;
}

// When a thread last got or lost its processor, by that processor's clock; or -1. The file has it in milliseconds.
static int64_t read_switch_nanoseconds(Watcher *watcher, CpuClock thread, int file) {
    char text[256] = "", *point = NULL;
    read_watched_file(watcher, thread, file, text, sizeof text);
    const char *row = strstr(text, "--\nse.exec_start"), *colon = row != NULL ? strchr(row, ':') : NULL;
    if (colon == NULL) return -1;
    int64_t milliseconds = strtoll(colon + 1, &point, 10);
    return *point == '.' ? milliseconds * NANOSECONDS_PER_MILLISECOND + strtoll(point + 1, NULL, 10) : -1;
}

RunState watcher_explain_wait(Watcher *watcher, CpuClock thread) {
    enum { SAME_SWITCH_NANOSECONDS = 50000 }; // the watcher's own time is also brought up to date now and then
    int64_t own = read_switch_nanoseconds(watcher, thread, OWN_SCHEDULING);
    int64_t other = own >= 0 ? read_switch_nanoseconds(watcher, thread, THREAD_SCHEDULING) : -1;
    if (other < 0) return RUN_STATE_RUNNABLE;
    return own - other < SAME_SWITCH_NANOSECONDS && other <= own ? RUN_STATE_DISPLACED : RUN_STATE_QUEUED;
}

// The line ends with the stack pointer and the instruction pointer, unless it is "running".
bool watcher_read_registers(Watcher *watcher, CpuClock thread, BlockedRegisters *out) {
    char line[256] = "";
    read_watched_file(watcher, thread, THREAD_SYSTEM_CALL, line, sizeof line);
    char *last = strrchr(line, ' ');
    if (last == NULL) return false;
    *last = '\0';
    const char *before = strrchr(line, ' ');
    *out = (BlockedRegisters){strtoull(last + 1, NULL, 16), before != NULL ? strtoull(before, NULL, 16) : 0};
    return out->stack_pointer != 0;
}

void os_thread_set_name(const char *name) {
    prctl(PR_SET_NAME, name);
}

// The folder has a link for each thread and two of its own. The first thread is listed even after it has ended, but
// takes the link to the program with it. No descriptor is opened, since the host may be rearranging its own.
bool os_host_threads_have_ended(void) {
    enum { FOLDER_LINKS = 2, FIRST_THREAD = 1 };
    char byte;
    struct stat status;
    unsigned own_count = own_thread_count;
    return readlink("/proc/self/exe", &byte, 1) < 0 && errno == ENOENT && stat("/proc/self/task", &status) == 0 &&
           status.st_nlink == FOLDER_LINKS + FIRST_THREAD + own_count && own_thread_count == own_count;
}

// PTHREAD_MUTEX_INITIALIZER and PTHREAD_ONCE_INIT are all zeros, in glibc and in musl.
void mutex_lock(Mutex *mutex) {
    pthread_mutex_lock((pthread_mutex_t *)mutex);
}

bool mutex_lock_until(Mutex *mutex, int64_t deadline) {
    struct timespec time = to_timespec(clock_unix_nanoseconds() + (deadline - clock_now_nanoseconds()));
    return pthread_mutex_timedlock((pthread_mutex_t *)mutex, &time) == 0;
}

void condition_init(Condition *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init((pthread_cond_t *)condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool condition_wait_until(Condition *condition, Mutex *mutex, int64_t deadline) {
    struct timespec time = to_timespec(deadline);
    return pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, &time) == 0 &&
           clock_now_nanoseconds() < deadline;
}

void semaphore_init(Semaphore *semaphore) {
    _Static_assert(sizeof(sem_t) <= sizeof(Semaphore), "thread.h has too little room");
    sem_init((sem_t *)semaphore, 0, 0);
}

void semaphore_post(Semaphore *semaphore) {
    sem_post((sem_t *)semaphore);
}

void semaphore_wait_until(Semaphore *semaphore, int64_t deadline) {
    struct timespec time = to_timespec(clock_unix_nanoseconds() + (deadline - clock_now_nanoseconds()));
    sem_timedwait((sem_t *)semaphore, &time);
}

void once_run(Once *once, void (*function)(void)) {
    pthread_once((pthread_once_t *)once, function);
}

// ---- os.h: memory ----

// The bytes go through a pipe, since write() reports a bad address as an error. Seccomp filters often kill on
// process_vm_readv, which would be more direct.
bool memory_reader_open(MemoryReader *out) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) return false;
    bool has_read_end = descriptor_adopt(&out->read_end, ends[0]);
    if (descriptor_adopt(&out->write_end, ends[1]) && has_read_end) return true;
    memory_reader_close(out);
    return false;
}

bool memory_reader_copy(const MemoryReader *reader, void *copy, const void *address, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        if (!descriptor_is_still_ours(&reader->read_end) || !descriptor_is_still_ours(&reader->write_end)) return false;
        // Not write(), whose wrappers in the sanitizers read the memory themselves.
        long count = syscall(SYS_write, reader->write_end.number, (uintptr_t)address + done, bytes - done);
        if (count <= 0 || read(reader->read_end.number, (char *)copy + done, (size_t)count) != count) return false;
        done += (size_t)count;
    }
    return true;
}

void memory_reader_close(MemoryReader *reader) {
    descriptor_close(&reader->read_end);
    descriptor_close(&reader->write_end);
}

typedef struct StackBounds {
    bool was_sought;
    uintptr_t low;
    uintptr_t high;
} StackBounds;

static StackBounds find_own_stack(void) {
    StackBounds bounds = {.was_sought = true};
    // Where the first thread's stack has no limit, it is said to reach as far as malloc's heap, which may yet grow.
    enum { MAX_BYTES = 1 << 30 };
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return bounds;
    void *stack = NULL;
    size_t bytes = 0;
    if (pthread_attr_getstack(&attributes, &stack, &bytes) == 0) {
        bounds.high = pointer_address(stack) + bytes;
        bounds.low = bounds.high - (bytes < MAX_BYTES ? bytes : MAX_BYTES);
    }
    pthread_attr_destroy(&attributes);
    return bounds;
}

bool os_is_on_own_stack(uintptr_t low, uintptr_t high) {
    static _Thread_local StackBounds bounds; // finding them may mean reading a file
    if (!bounds.was_sought) bounds = find_own_stack();
    return bounds.low <= (low & ~POINTER_TAG_MASK) && (high & ~POINTER_TAG_MASK) < bounds.high;
}

// By itself glibc gives back only the end of its heap, which one live page is enough to pin.
void os_return_free_memory(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void os_discard_pages(void *block, size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), skipped = -(uintptr_t)block % page;
    if (bytes >= skipped + page) madvise((char *)block + skipped, (bytes - skipped) / page * page, MADV_DONTNEED);
}

// A checker grants not one byte more than was asked for, where glibc, jemalloc and the like all round up. This also
// finds one that is linked statically, and passes over Valgrind's profilers. musl's own malloc is just as exact.
bool os_malloc_is_checked(void) {
#ifdef __GLIBC__
    void *probe = malloc(1);
    bool is_exact = probe != NULL && malloc_usable_size(probe) == 1;
    free(probe);
    return is_exact;
#else
    return false;
#endif
}

// ---- os.h: text ----

const char *os_find_bytes(const char *haystack, size_t haystack_length, const char *needle, size_t needle_length) {
    return memmem(haystack, haystack_length, needle, needle_length);
}

uintptr_t os_identify_locale(void) {
#ifdef __GLIBC__
    return (uintptr_t)*__ctype_b_loc();
#else
    return (isalpha(0xE9) != 0) + 2 * (isalpha(0xA3) != 0) + 4 * (isupper(0xE1) != 0);
#endif
}

// ---- os.h: the process and its libraries ----

_Static_assert(NSIG <= OS_SIGNAL_LIMIT, "tables that are indexed by signal are too small");

const char os_stand_in_name[] = "liblua5.4.so.0";
const char os_library_path_variable[] = "LD_LIBRARY_PATH";
const char *const os_libedit_names[] = {"libedit.so.2", "libedit.so.0", "libedit.so", NULL};

const char *os_get_trusted_variable(const char *name) {
    return secure_getenv(name);
}

bool os_find_own_program(char path[PATH_MAX]) {
    return realpath("/proc/self/exe", path) != NULL;
}

const char *os_program_name(void) {
    return program_invocation_short_name;
}

bool os_read_random(void *out, size_t bytes) {
    return getentropy(out, bytes) == 0;
}

int os_open_socket(int family) {
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

bool os_open_socket_pair(int out[2]) {
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, out) == 0;
}

// For the program itself, dladdr gives only the name that it was started by.
static bool is_in_shared_library(Dl_info *out_own) {
    Dl_info program;
    return dladdr(os_stand_in_name, out_own) != 0 && dladdr((void *)getauxval(AT_PHDR), &program) != 0 &&
           out_own->dli_fbase != program.dli_fbase;
}

bool os_find_own_code(char path[PATH_MAX]) {
    Dl_info own;
    return is_in_shared_library(&own) ? realpath(own.dli_fname, path) != NULL : os_find_own_program(path);
}

void os_keep_own_code_loaded(void) {
    Dl_info own;
    if (is_in_shared_library(&own)) dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

// A sanitizer's runtime exists only in the program's own namespace, and musl has no other.
#if defined __GLIBC__ && !defined TYCHO_SANITIZE

bool os_isolates_private_libraries(void) {
    return true;
}

// All share one namespace. A statically linked program has none to give, but nor does a library see its symbols.
void *os_open_private_library(const char *path) {
    static _Atomic Lmid_t namespace = LM_ID_NEWLM;
    Dl_info unused;
    if (dladdr(os_stand_in_name, &unused) == 0) return dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *library = dlmopen(namespace, path, RTLD_NOW | RTLD_LOCAL);
    Lmid_t chosen;
    if (library != NULL && dlinfo(library, RTLD_DI_LMID, &chosen) == 0) namespace = chosen;
    return library;
}

#else

bool os_isolates_private_libraries(void) {
    return false;
}

void *os_open_private_library(const char *path) {
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

#endif

ptrdiff_t os_write_without_signals(int descriptor, const char *bytes, size_t length) {
    sigset_t raised, outer, pending;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &outer);
    sigpending(&pending);
    ssize_t written = write(descriptor, bytes, length);
    int error = errno;
    // A pipe whose reader leaves during the write raises its signal even if some bytes went through.
    int number = written < 0 && error == EFBIG ? SIGXFSZ : SIGPIPE;
    if (written != (ssize_t)length && !sigismember(&pending, number)) {
        sigemptyset(&raised);
        sigaddset(&raised, number);
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &outer, NULL);
    errno = error;
    return written;
}

#ifdef DLFO_STRUCT_HAS_EH_DBASE // glibc 2.35, whose _dl_find_object takes no lock

// The dynamic linker makes these addresses absolute, except where the section is read-only.
static const void *find_dynamic_table(const struct link_map *object, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = object->l_ld; entry != NULL && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag != tag) continue;
        return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < object->l_addr ? object->l_addr : 0));
    }
    return NULL;
}

// Only a hash table tells how many symbols there are. In GNU's, they end with the chain that starts last.
static uint32_t count_symbols(const struct link_map *object) {
    const uint32_t *table = find_dynamic_table(object, DT_HASH);
    if (table != NULL) return table[1];
    table = find_dynamic_table(object, DT_GNU_HASH);
    if (table == NULL) return 0;
    uint32_t bucket_count = table[0], first_hashed = table[1], last = 0;
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2], *chains = buckets + bucket_count;
    for (uint32_t index = 0; index < bucket_count; index++) last = buckets[index] > last ? buckets[index] : last;
    if (last == 0) return 0;
    while ((chains[last - first_hashed] & 1) == 0) last++;
    return last + 1;
}

const char *os_find_symbol(uintptr_t address) {
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0) return NULL;
    const struct link_map *object = found.dlfo_link_map;
    const Elf64_Sym *symbols = find_dynamic_table(object, DT_SYMTAB);
    const char *names = find_dynamic_table(object, DT_STRTAB);
    if (symbols == NULL || names == NULL) return NULL;
    for (const Elf64_Sym *symbol = symbols, *end = symbols + count_symbols(object); symbol < end; symbol++) {
        bool is_function = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
        if (is_function && object->l_addr + symbol->st_value == address) return names + symbol->st_name;
    }
    return NULL;
}

#else

// The nearest exported symbol of a static function is some other function.
const char *os_find_symbol(uintptr_t address) {
    Dl_info symbol;
    return dladdr((void *)address, &symbol) != 0 && symbol.dli_saddr == (void *)address ? symbol.dli_sname : NULL;
}

#endif

// ---- fast_stdio.h ----
//
// glibc's getc and putc macros are compiled into programs, which makes the pointers that they move part of its ABI.
// Moving them by many bytes at once is what makes lines fast.

bool stdio_lock(FILE *file) {
    if (HAS_ONE_THREAD) return false;
    flockfile(file);
    return true;
}

size_t stdio_take_buffered_line(FILE *file, char *out, size_t capacity) {
#ifdef __GLIBC__
    const char *input = file->_IO_read_ptr;
    if (input >= file->_IO_read_end) return 0;
    size_t length = (size_t)(file->_IO_read_end - input);
    if (length > capacity) length = capacity;
    const char *line_break = memchr(input, '\n', length);
    if (line_break != NULL) length = (size_t)(line_break - input) + 1;
    file->_IO_read_ptr += length;
    memcpy(out, input, length);
    return length;
#else
    (void)file, (void)out, (void)capacity;
    return 0;
#endif
}

ALWAYS_INLINE bool try_buffer_output(FILE *file, const char *bytes, size_t length) {
#ifdef __GLIBC__
    enum { MAX_SHORT_LENGTH = 128 };
    char *out = file->_IO_write_ptr;
    if (length > MAX_SHORT_LENGTH || file->_IO_write_end - out <= (ptrdiff_t)length) return false;
    file->_IO_write_ptr += length;
    bytes_copy_short(out, bytes, length);
    return true;
#else
    (void)file, (void)bytes, (void)length;
    return false;
#endif
}

// ThreadSanitizer does not see flockfile, and would take the buffer for unguarded.
__attribute__((no_sanitize("thread"))) static NEVER_INLINE bool write_locked(FILE *file, const char *bytes,
                                                                             size_t length) {
    flockfile(file);
    bool is_written = try_buffer_output(file, bytes, length) || fwrite_unlocked(bytes, 1, length, file) == length;
    funlockfile(file);
    return is_written;
}

bool stdio_write(FILE *file, const char *bytes, size_t length) {
    return (HAS_ONE_THREAD && try_buffer_output(file, bytes, length)) || write_locked(file, bytes, length);
}

void stdio_clear_flags(FILE *file) {
    if (ferror_unlocked(file) || feof_unlocked(file)) clearerr(file);
}

bool stdio_has_error(FILE *file) {
    return ferror_unlocked(file) != 0;
}
