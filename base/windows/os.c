// os.h and shared_memory.h on Windows, without what only --exec, libedit, signals and sockets need.
#define _CRT_RAND_S

#include "base/os.h"

#include "base/shared_memory.h"
#include "base/thread.h"
#include "base/windows/win32.h"

#include <locale.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- Memory ----

bool memory_reader_open(MemoryReader *out) {
    *out = (MemoryReader){0};
    return true;
}

bool memory_reader_copy(const MemoryReader *reader, void *copy, const void *address, size_t bytes) {
    (void)reader;
    return bytes == 0 || ReadProcessMemory(GetCurrentProcess(), address, copy, bytes, NULL);
}

void memory_reader_close(MemoryReader *reader) {
    (void)reader;
}

// On a fiber these are the fiber's limits.
bool os_is_on_own_stack(uintptr_t low, uintptr_t high) {
    ULONG_PTR stack_low, stack_high;
    GetCurrentThreadStackLimits(&stack_low, &stack_high);
    return stack_low <= low && high < stack_high;
}

void os_return_free_memory(void) {
    _heapmin();
}

// The heap gives a large block back by itself.
void os_discard_pages(void *block, size_t bytes) {
    (void)block, (void)bytes;
}

bool os_malloc_is_checked(void) {
    return false;
}

// There is no fork, so nobody shares it.
void *shared_memory_create(size_t bytes) {
    return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void shared_memory_release(void *memory, size_t bytes) {
    (void)bytes;
    if (memory != NULL) VirtualFree(memory, 0, MEM_RELEASE);
}

// ---- Text ----

// The classes follow the locale's code page, which is 0 in the C locale.
uintptr_t os_identify_locale(void) {
    return ___lc_codepage_func();
}

// ---- The process ----

void os_watch_forks(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)before, (void)in_parent, (void)in_child;
}

// The system's copy has what any C library of the process has set, with all its Unicode.
const char *os_get_trusted_variable(const char *name) {
    static Mutex lock;
    static char *latest;
    wchar_t *wide_name = win32_widen(name);
    DWORD capacity = wide_name != NULL ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *wide = capacity > 0 ? calloc(capacity, sizeof *wide) : NULL;
    if (wide != NULL) GetEnvironmentVariableW(wide_name, wide, capacity);
    char *value = wide != NULL ? win32_narrow(wide) : NULL;
    free(wide);
    free(wide_name);
    mutex_lock(&lock);
    free(latest);
    latest = value;
    mutex_unlock(&lock);
    return value;
}

static char program_name[3 * MAX_PATH];

static void find_program_name(void) {
    wchar_t *path = win32_find_module_file(NULL);
    const wchar_t *slash = path != NULL ? wcsrchr(path, L'\\') : NULL;
    if (slash != NULL) WideCharToMultiByte(CP_UTF8, 0, slash + 1, -1, program_name, sizeof program_name, NULL, NULL);
    free(path);
}

const char *os_program_name(void) {
    static Once once;
    once_run(&once, find_program_name);
    return program_name;
}

// rand_s reads the system's generator.
bool os_read_random(void *out, size_t bytes) {
    for (size_t done = 0; done < bytes; done += sizeof(unsigned)) {
        unsigned word;
        if (rand_s(&word) != 0) return false;
        memcpy((char *)out + done, &word, bytes - done < sizeof word ? bytes - done : sizeof word);
    }
    return true;
}

// ---- Shared libraries ----

// Only the first call waits for the loader's lock.
void os_keep_own_code_loaded(void) {
    static atomic_bool is_pinned;
    HMODULE own = win32_own_module();
    if (is_pinned) return;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (LPCWSTR)own, &own);
    is_pinned = true;
}

const char *os_find_symbol(uintptr_t address) {
    MEMORY_BASIC_INFORMATION region;
    if (VirtualQuery((const void *)address, &region, sizeof region) == 0 || region.Type != MEM_IMAGE) return NULL;
    const char *image = region.AllocationBase;
    const IMAGE_EXPORT_DIRECTORY *exports = win32_find_directory(region.AllocationBase, IMAGE_DIRECTORY_ENTRY_EXPORT);
    if (exports == NULL) return NULL;
    const DWORD *names = (const DWORD *)(image + exports->AddressOfNames);
    const WORD *ordinals = (const WORD *)(image + exports->AddressOfNameOrdinals);
    const DWORD *functions = (const DWORD *)(image + exports->AddressOfFunctions);
    for (DWORD index = 0; index < exports->NumberOfNames; index++) {
        if ((uintptr_t)image + functions[ordinals[index]] == address) return image + names[index];
    }
    return NULL;
}
