// os.h on macOS, without what only --exec needs.
#include "base/os.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <mach-o/dyld.h>
#include <mach-o/loader.h>
#include <mach-o/nlist.h>
#include <mach/mach.h>
#include <malloc/malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

// ---- Memory ----

bool memory_reader_open(MemoryReader *out) {
    *out = (MemoryReader){0};
    return true;
}

bool memory_reader_copy(const MemoryReader *reader, void *copy, const void *address, size_t bytes) {
    (void)reader;
    vm_size_t copied = 0;
    return bytes == 0 || vm_read_overwrite(mach_task_self(), (vm_address_t)address, bytes, (vm_address_t)copy,
                                           &copied) == KERN_SUCCESS;
}

void memory_reader_close(MemoryReader *reader) {
    (void)reader;
}

bool os_is_on_own_stack(uintptr_t low, uintptr_t high) {
    uintptr_t end = (uintptr_t)pthread_get_stackaddr_np(pthread_self());
    return end - pthread_get_stacksize_np(pthread_self()) <= low && high < end;
}

void os_return_free_memory(void) {
    malloc_zone_pressure_relief(NULL, 0);
}

// malloc gives a large block back by itself.
void os_discard_pages(void *block, size_t bytes) {
    (void)block, (void)bytes;
}

// The system's malloc rounds up to 16 bytes, and a checker does not.
bool os_malloc_is_checked(void) {
    void *probe = malloc(1);
    bool is_exact = probe != NULL && malloc_size(probe) == 1;
    free(probe);
    return is_exact;
}

// ---- Text ----

// These three bytes tell the common character sets apart.
uintptr_t os_identify_locale(void) {
    return (isalpha(0xE9) != 0) + 2 * (isalpha(0xA3) != 0) + 4 * (isupper(0xE1) != 0);
}

// ---- The process ----

_Static_assert(NSIG <= OS_SIGNAL_LIMIT, "tables that are indexed by signal are too small");

const char *os_get_trusted_variable(const char *name) {
    return issetugid() ? NULL : getenv(name);
}

bool os_find_own_program(char path[PATH_MAX]) {
    char started_as[PATH_MAX];
    uint32_t capacity = sizeof started_as;
    if (_NSGetExecutablePath(started_as, &capacity) == 0) return realpath(started_as, path) != NULL;
    errno = ENAMETOOLONG;
    return false;
}

const char *os_program_name(void) {
    const char *name = getprogname();
    return name != NULL ? name : "";
}

bool os_read_random(void *out, size_t bytes) {
    arc4random_buf(out, bytes);
    return true;
}

// A socket cannot be made with these settings, so a program that another thread starts just then inherits it.
static void configure_socket(int number) {
    fcntl(number, F_SETFD, FD_CLOEXEC);
    fcntl(number, F_SETFL, O_NONBLOCK);
    setsockopt(number, SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int));
}

int os_open_socket(int family) {
    int number = socket(family, SOCK_STREAM, 0);
    if (number >= 0) configure_socket(number);
    return number;
}

bool os_open_socket_pair(int out[2]) {
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, out) != 0) return false;
    configure_socket(out[0]);
    configure_socket(out[1]);
    return true;
}

// A write that starts below the limit is only cut short.
static bool is_at_size_limit(int descriptor) {
    struct rlimit limit;
    struct stat status;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return false;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return false;
    off_t start = fcntl(descriptor, F_GETFL) & O_APPEND ? status.st_size : lseek(descriptor, 0, SEEK_CUR);
    return (rlim_t)start >= limit.rlim_cur;
}

// Here both signals go to the process, so it is no use blocking them on this thread. The setting against SIGPIPE is
// shared with the host, and is put back.
ptrdiff_t os_write_without_signals(int descriptor, const char *bytes, size_t length) {
    if (is_at_size_limit(descriptor)) {
        errno = EFBIG;
        return -1;
    }
    bool raises_signal = fcntl(descriptor, F_GETNOSIGPIPE) == 0;
    if (raises_signal) fcntl(descriptor, F_SETNOSIGPIPE, 1);
    ssize_t written = write(descriptor, bytes, length);
    int error = errno;
    if (raises_signal) fcntl(descriptor, F_SETNOSIGPIPE, 0);
    errno = error;
    return written;
}

// ---- Shared libraries ----

const char os_stand_in_name[] = "liblua.5.4.dylib";
const char *const os_libedit_names[] = {"/usr/lib/libedit.3.dylib", NULL};

static bool is_in_shared_library(Dl_info *out_own) {
    return dladdr(os_stand_in_name, out_own) != 0 &&
           ((const struct mach_header *)out_own->dli_fbase)->filetype != MH_EXECUTE;
}

bool os_find_own_code(char path[PATH_MAX]) {
    Dl_info own;
    return is_in_shared_library(&own) ? realpath(own.dli_fname, path) != NULL : os_find_own_program(path);
}

void os_keep_own_code_loaded(void) {
    Dl_info own;
    if (is_in_shared_library(&own)) dlopen(own.dli_fname, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD | RTLD_NODELETE);
}

// Each import names its library, so no symbols are mixed up. But a host that links the same libuv shares it.
bool os_isolates_private_libraries(void) {
    return false;
}

// dyld would look for a bare name in the working folder too, which anyone may have filled.
void *os_open_private_library(const char *path) {
    char in_run_path[PATH_MAX];
    if (strchr(path, '/') == NULL) {
        snprintf(in_run_path, sizeof in_run_path, "@rpath/%s", path);
        path = in_run_path;
    }
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

// The first load command of a kind; of segments, the one with this name.
static const void *find_command(const struct mach_header_64 *image, uint32_t kind, const char *name) {
    const char *next = (const char *)(image + 1);
    for (uint32_t index = 0; index < image->ncmds; index++) {
        const struct segment_command_64 *command = (const struct segment_command_64 *)next;
        if (command->cmd == kind && (name == NULL || strcmp(command->segname, name) == 0)) return command;
        next += command->cmdsize;
    }
    return NULL;
}

// dladdr's own answer would include static functions, and dlsym would wait for the host's constructors.
const char *os_find_symbol(uintptr_t address) {
    Dl_info found;
    if (dladdr((void *)address, &found) == 0) return NULL;
    const struct segment_command_64 *text = find_command(found.dli_fbase, LC_SEGMENT_64, SEG_TEXT);
    const struct segment_command_64 *tables = find_command(found.dli_fbase, LC_SEGMENT_64, SEG_LINKEDIT);
    const struct symtab_command *all = find_command(found.dli_fbase, LC_SYMTAB, NULL);
    const struct dysymtab_command *groups = find_command(found.dli_fbase, LC_DYSYMTAB, NULL);
    if (text == NULL || tables == NULL || all == NULL || groups == NULL) return NULL;
    uintptr_t slide = (uintptr_t)found.dli_fbase - text->vmaddr, file = slide + tables->vmaddr - tables->fileoff;
    const struct nlist_64 *exported = (const struct nlist_64 *)(file + all->symoff) + groups->iextdefsym;
    for (uint32_t index = 0; index < groups->nextdefsym; index++) {
        const char *name = (const char *)(file + all->stroff) + exported[index].n_un.n_strx;
        if (slide + exported[index].n_value == address) return name + (name[0] == '_');
    }
    return NULL;
}
