// See thread_record.h.
#include "base/windows/thread_record.h"

#include "base/os.h"

#include <stdlib.h>

// A CpuClock is a record's address, with its generation above that.
enum { ADDRESS_BITS = 48 };

static THREAD_LOCAL ThreadRecord *own_record;
static Mutex free_lock;
static ThreadRecord *first_free;

// The loader gives each thread a copy of the module's .tls section, and lists those copies in the thread's own block.
void *thread_local_find(void *variable) {
    enum { LIST_OFFSET = 0x58 };
    const IMAGE_TLS_DIRECTORY *section = win32_find_directory(win32_own_module(), IMAGE_DIRECTORY_ENTRY_TLS);
    char **copies;
    __asm__("movq %%gs:%c1, %0" : "=r"(copies) : "i"(LIST_OFFSET));
    return copies[*(DWORD *)section->AddressOfIndex] + ((uintptr_t)variable - section->StartAddressOfRawData);
}

ThreadRecord *thread_record_find(void) {
    return THREAD_OWN(own_record);
}

static void release(ThreadRecord *record) {
    mutex_lock(&record->lock);
    if (record->thread != NULL) CloseHandle(record->thread);
    record->thread = NULL;
    record->generation++;
    mutex_unlock(&record->lock);
    if (record->timer != NULL) CloseHandle(record->timer);
    if (record->wake_event != NULL) CloseHandle(record->wake_event);
    record->timer = record->wake_event = NULL;
    record->on_exit = NULL;
    mutex_lock(&free_lock);
    record->next_free = first_free;
    first_free = record;
    mutex_unlock(&free_lock);
}

ThreadRecord *thread_record_open(void) {
    ThreadRecord *record = thread_record_find();
    if (record != NULL) return record;
    os_keep_own_code_loaded();
    mutex_lock(&free_lock);
    record = first_free;
    if (record != NULL) first_free = record->next_free;
    mutex_unlock(&free_lock);
    if (record == NULL && (record = calloc(1, sizeof *record)) == NULL) return NULL;
    HANDLE self = GetCurrentProcess();
    if (DuplicateHandle(self, GetCurrentThread(), self, &record->thread, 0, FALSE, DUPLICATE_SAME_ACCESS))
        return THREAD_OWN(own_record) = record;
    release(record);
    return NULL;
}

CpuClock cpu_clock_of_current_thread(void) {
    const ThreadRecord *record = thread_record_open();
    return record != NULL ? (CpuClock)((uint64_t)record->generation << ADDRESS_BITS | (uintptr_t)record) : 0;
}

ThreadRecord *thread_record_lock(CpuClock clock) {
    ThreadRecord *record = (ThreadRecord *)((uintptr_t)clock & ((UINT64_C(1) << ADDRESS_BITS) - 1));
    if (record == NULL) return NULL;
    mutex_lock(&record->lock);
    if (record->generation == (uint64_t)clock >> ADDRESS_BITS) return record;
    mutex_unlock(&record->lock);
    return NULL;
}

bool os_thread_call_at_exit(void (*on_exit)(void)) {
    ThreadRecord *record = thread_record_open();
    if (record != NULL) record->on_exit = on_exit;
    return record != NULL;
}

// The loader calls this with its lock held, in a program as in a DLL. A fiber-local destructor would also run when a
// fiber is deleted, and on another thread.
static void NTAPI on_loader_event(void *module, DWORD reason, void *unused) {
    (void)module, (void)unused;
    ThreadRecord *record = reason == DLL_THREAD_DETACH ? thread_record_find() : NULL;
    if (record == NULL) return;
    if (record->on_exit != NULL) record->on_exit();
    THREAD_OWN(own_record) = NULL;
    release(record);
}

__attribute__((used, section(".CRT$XLB"))) static const PIMAGE_TLS_CALLBACK loader_callback = on_loader_event;
