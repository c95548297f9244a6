// See host_process.h.
#include "base/host_process.h"

#include "base/os.h"
#include "base/windows/win32.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>

static bool is_ascii(const wchar_t *text) {
    while (*text != L'\0' && *text < 0x80) text++;
    return *text == L'\0';
}

// Importing shell32 would load much of the desktop into every host. With the same count, it has split the line as the
// C library did; they differ if that expands wildcards.
char **os_utf8_arguments(int argc, char **argv) {
    typedef wchar_t **Split(const wchar_t *line, int *out_count);
    if (is_ascii(GetCommandLineW())) return argv;
    LoadLibraryExW(L"shell32.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    Split *split = (Split *)win32_find_function(L"shell32.dll", "CommandLineToArgvW");
    int count = 0;
    wchar_t **words = split != NULL ? split(GetCommandLineW(), &count) : NULL;
    char **arguments = count == argc ? calloc((size_t)argc + 1, sizeof *arguments) : NULL;
    for (int index = 0; arguments != NULL && index < argc; index++) {
        arguments[index] = win32_narrow(words[index]);
        if (arguments[index] == NULL) arguments[index] = argv[index];
    }
    LocalFree(words);
    return arguments != NULL ? arguments : argv;
}

// ---- The end ----

enum { MAX_HANDLERS = 4 };

static _Atomic(void (*)(void)) handlers[MAX_HANDLERS];
static atomic_int handler_count;

static int run_handlers(void) {
    for (int index = MAX_HANDLERS - 1; index >= 0; index--) {
        void (*handler)(void) = atomic_exchange(&handlers[index], NULL);
        if (handler != NULL) handler();
    }
    return 0;
}

static void run_at_exit(void) {
    run_handlers();
}

// A DLL's own atexit handlers run only as it is detached, after ExitProcess has killed the other threads. The exit() of
// a shared C library comes before that, so ours join the list of each such library that is loaded.
static void join_exit_lists(void) {
    static const struct {
        const wchar_t *library;
        const char *function;
    } lists[] = {{L"msvcrt.dll", "_onexit"}, {L"ucrtbase.dll", "_crt_atexit"}, {L"ucrtbased.dll", "_crt_atexit"}};
    typedef intptr_t Join(int (*handler)(void));
    os_keep_own_code_loaded();
    atexit(run_at_exit);
    for (size_t index = 0; index < sizeof lists / sizeof *lists; index++) {
        Join *join = (Join *)win32_find_function(lists[index].library, lists[index].function);
        if (join != NULL) join(run_handlers);
    }
}

void os_call_at_exit(void (*handler)(void)) {
    assert(handler_count < MAX_HANDLERS);
    int index = handler_count++;
    handlers[index] = handler;
    if (index == 0) join_exit_lists();
}

static BOOLEAN (*is_shutting_down)(void);

// Looking it up later could wait for the loader's lock while holding one of ours.
__attribute__((constructor)) static void find_functions(void) {
    is_shutting_down = (BOOLEAN(*)(void))win32_find_function(L"ntdll.dll", "RtlDllShutdownInProgress");
}

bool os_has_killed_other_threads(void) {
    return is_shutting_down != NULL && is_shutting_down();
}
