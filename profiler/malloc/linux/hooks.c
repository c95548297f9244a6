// See hooks.h. An exception from operator new unwinds through these functions, so they hold nothing across its call.
#include "profiler/malloc/hooks.h"

#include "profiler/malloc/thread_sampler.h"
#include "profiler/malloc/watched_blocks.h"
#include "vm/observe/process_heap.h"

#include <string.h>

// Each row is a function's name in the object file, its parameters, and the same as arguments. In these names of C++,
// nw is new, dl is delete, and na and da are for arrays. A `tag` is a reference to std::nothrow.
// clang-format off
#define OPERATOR_NEW_FORMS(X, name)                                                                                  \
    X(name##m,                              (size_t bytes),                                 (bytes))                 \
    X(name##mRKSt9nothrow_t,                (size_t bytes, const void *tag),                (bytes, tag))            \
    X(name##mSt11align_val_t,               (size_t bytes, size_t align),                   (bytes, align))          \
    X(name##mSt11align_val_tRKSt9nothrow_t, (size_t bytes, size_t align, const void *tag),  (bytes, align, tag))
#define OPERATOR_DELETE_FORMS(X, name)                                                                               \
    X(name##Pv,                              (void *block),                                 (block))                 \
    X(name##Pvm,                             (void *block, size_t bytes),                   (block, bytes))          \
    X(name##PvRKSt9nothrow_t,                (void *block, const void *tag),                (block, tag))            \
    X(name##PvSt11align_val_t,               (void *block, size_t align),                   (block, align))          \
    X(name##PvmSt11align_val_t,              (void *block, size_t bytes, size_t align),     (block, bytes, align))   \
    X(name##PvSt11align_val_tRKSt9nothrow_t, (void *block, size_t align, const void *tag),  (block, align, tag))

// Those that return a block of `bytes`, and those that free `block`. The ones that end in x are jemalloc's.
#define ALLOCATORS(X)                                                                                                \
    X(malloc,             (size_t bytes),                            (bytes))                                        \
    X(aligned_alloc,      (size_t align, size_t bytes),              (align, bytes))                                 \
    X(memalign,           (size_t align, size_t bytes),              (align, bytes))                                 \
    X(valloc,             (size_t bytes),                            (bytes))                                        \
    X(pvalloc,            (size_t bytes),                            (bytes))                                        \
    X(mallocx,            (size_t bytes, int flags),                 (bytes, flags))
#define RELEASERS(X)                                                                                                 \
    X(free,               (void *block),                             (block))                                        \
    X(free_sized,         (void *block, size_t bytes),               (block, bytes))                                 \
    X(free_aligned_sized, (void *block, size_t align, size_t bytes), (block, align, bytes))                          \
    X(dallocx,            (void *block, int flags),                  (block, flags))                                 \
    X(sdallocx,           (void *block, size_t bytes, int flags),    (block, bytes, flags))
#define OTHERS(X) X(calloc,,) X(posix_memalign,,) X(realloc,,) X(reallocarray,,) X(rallocx,,) X(strdup,,) X(strndup,,)
#define NEWS(X) OPERATOR_NEW_FORMS(X, _Znw) OPERATOR_NEW_FORMS(X, _Zna)
#define DELETES(X) OPERATOR_DELETE_FORMS(X, _Zdl) OPERATOR_DELETE_FORMS(X, _Zda)
#define FUNCTIONS(X) ALLOCATORS(X) RELEASERS(X) OTHERS(X) NEWS(X) DELETES(X)
// clang-format on

#define AS_NUMBER(name, parameters, arguments) IMPORT_##name,
enum { FUNCTIONS(AS_NUMBER) IMPORT_COUNT };

static Import imports[IMPORT_COUNT];

#define ORIGINAL(name) ((__typeof__(&hook_##name))imports[IMPORT_##name].original.function)
#define CALLER ((uintptr_t)__builtin_return_address(0))

// ---- Allocating ----

// One function may call another through its slot, as reallocarray does realloc. The thread's total has then moved, and
// only the inner call counts.
ALWAYS_INLINE void *count_block(ThreadSampler *thread, uint64_t total_before, void *block, size_t bytes,
                                uintptr_t caller) {
    if (UNLIKELY(block == NULL)) return NULL;
    if (LIKELY(thread->total_bytes == total_before)) {
        thread_sampler_count(thread, block, bytes, caller);
    } else {
        thread_sampler_check_again(block, bytes, caller);
    }
    return block;
}

// In a shared library, finding a thread's variable takes a call. If the library was loaded with the program, the
// variable is this far from every thread's pointer. Otherwise this is 0.
static uintptr_t thread_offset;

ALWAYS_INLINE ThreadSampler *find_thread(void) {
    return LIKELY(thread_offset != 0) ? (ThreadSampler *)(imports_thread_pointer() + thread_offset) : &thread_sampler;
}

#define AS_ALLOCATOR(name, parameters, arguments)                                          \
    static void *hook_##name parameters {                                                  \
        ThreadSampler *thread = find_thread();                                             \
        uint64_t total_before = thread->total_bytes;                                       \
        return count_block(thread, total_before, ORIGINAL(name) arguments, bytes, CALLER); \
    }
ALLOCATORS(AS_ALLOCATOR)
NEWS(AS_ALLOCATOR)

static NEVER_INLINE void *sample_malloc(size_t bytes, uintptr_t caller) {
    uint64_t total_before = thread_sampler.total_bytes;
    return count_block(&thread_sampler, total_before, ORIGINAL(malloc)(bytes), bytes, caller);
}

// For a malloc that calls no other hook. It counts first, so that it can end in a jump.
static void *hook_plain_malloc(size_t bytes) {
    return LIKELY(thread_sampler_pass(find_thread(), bytes)) ? ORIGINAL(malloc)(bytes) : sample_malloc(bytes, CALLER);
}

static void *hook_calloc(size_t count, size_t each) {
    ThreadSampler *thread = find_thread();
    uint64_t total_before = thread->total_bytes;
    return count_block(thread, total_before, ORIGINAL(calloc)(count, each), count * each, CALLER);
}

static int hook_posix_memalign(void **out_block, size_t align, size_t bytes) {
    ThreadSampler *thread = find_thread();
    uint64_t total_before = thread->total_bytes;
    int error = ORIGINAL(posix_memalign)(out_block, align, bytes);
    if (error == 0) count_block(thread, total_before, *out_block, bytes, CALLER);
    return error;
}

// Here the outer call counts, because only it shows whether the copy is Tycho's. ASan's makes no inner call at all.
#define AS_COPIER(name, parameters, arguments)                                          \
    static char *hook_##name parameters {                                               \
        ThreadSampler *thread = find_thread();                                          \
        thread->pause_depth++;                                                          \
        char *copy = ORIGINAL(name) arguments;                                          \
        thread->pause_depth--;                                                          \
        if (copy != NULL) thread_sampler_count(thread, copy, strlen(copy) + 1, CALLER); \
        return copy;                                                                    \
    }
AS_COPIER(strdup, (const char *text), (text))
AS_COPIER(strndup, (const char *text, size_t max_length), (text, max_length))

// ---- Freeing ----

// glibc calls free as a thread ends, after clang's race checker has forgotten the thread.
#if __has_attribute(disable_sanitizer_instrumentation)
#define UNCHECKED __attribute__((disable_sanitizer_instrumentation))
#else
#define UNCHECKED
#endif

// The rare case is a function of its own, so that the usual one saves no register.
#define AS_RELEASER(name, parameters, arguments)                                                        \
    static UNCHECKED void hook_##name parameters;                                                       \
    static UNCHECKED NEVER_INLINE COLD void watched_##name parameters {                                 \
        if (block != NULL) thread_sampler_note_free(block);                                             \
        ORIGINAL(name) arguments;                                                                       \
    }                                                                                                   \
    static UNCHECKED void hook_##name parameters {                                                      \
        UNLIKELY(watched_blocks_may_hold(block)) ? watched_##name arguments : ORIGINAL(name) arguments; \
    }
RELEASERS(AS_RELEASER)
DELETES(AS_RELEASER)

// ---- Resizing ----

typedef struct Resize {
    ThreadSampler *thread;
    uint64_t total_before;
    void *old_block;
    MallocBlockId old_id;
} Resize;

ALWAYS_INLINE Resize begin_resize(void *block) {
    MallocBlockId id = UNLIKELY(watched_blocks_may_hold(block)) ? thread_sampler_take(block) : 0;
    ThreadSampler *thread = find_thread();
    return (Resize){thread, thread->total_bytes, block, id};
}

ALWAYS_INLINE void *end_resize(Resize resize, void *block, size_t bytes, uintptr_t caller) {
    if (UNLIKELY(resize.old_id != 0)) {
        if (block == NULL && bytes > 0) {
            thread_sampler_put_back(resize.old_block, resize.old_id);
        } else {
            thread_sampler_report_free(resize.old_id);
        }
    }
    return count_block(resize.thread, resize.total_before, block, bytes, caller);
}

static void *hook_realloc(void *block, size_t bytes) {
    Resize resize = begin_resize(block);
    return end_resize(resize, ORIGINAL(realloc)(block, bytes), bytes, CALLER);
}

static void *hook_reallocarray(void *block, size_t count, size_t each) {
    size_t bytes;
    if (__builtin_mul_overflow(count, each, &bytes)) bytes = SIZE_MAX;
    Resize resize = begin_resize(block);
    return end_resize(resize, ORIGINAL(reallocarray)(block, count, each), bytes, CALLER);
}

static void *hook_rallocx(void *block, size_t bytes, int flags) {
    Resize resize = begin_resize(block);
    return end_resize(resize, ORIGINAL(rallocx)(block, bytes, flags), bytes, CALLER);
}

// ---- The VM's allocator ----

// Anyone but the VM who calls luaL_newstate's allocator is the program, although the call of realloc is Tycho's.
static void *allocate_by_default(void *data, void *block, size_t old_bytes, size_t new_bytes) {
    (void)data;
    (void)old_bytes;
    if (new_bytes == 0) {
        hook_free(block);
        return NULL;
    }
    Resize resize = begin_resize(block);
    return end_resize(resize, block != NULL ? ORIGINAL(realloc)(block, new_bytes) : ORIGINAL(malloc)(new_bytes),
                      new_bytes, 0);
}

static void *allocate_for_vm(void *data, void *block, size_t old_bytes, size_t new_bytes, lua_Alloc allocate) {
    ThreadSampler *thread = find_thread();
    thread->pause_depth++;
    void *resized = allocate(data, block, old_bytes, new_bytes);
    thread->pause_depth--;
    return resized;
}

// ---- Installing ----

// Functions by which the C library and that of C++ are known.
#define C_RUNTIME_MARK "gnu_get_libc_version"
#define CXX_RUNTIME_MARK "_ZSt9terminatev"

// Where the program itself defines malloc, its own calls go through no slot. It frees much that it has had these
// libraries allocate.
enum { PROGRAM, C_RUNTIME, CXX_RUNTIME, UNSEEN_COUNT };
static LibraryRange unseen[UNSEEN_COUNT];

bool hooks_see_frees_of(uintptr_t caller) {
    for (size_t index = 0; index < UNSEEN_COUNT; index++) {
        if (library_range_holds(unseen[index], caller)) return false;
    }
    return true;
}

// An operator new that draws on malloc is seen there, whether it takes each object from it or large chunks.
static bool draws_on_malloc(const Definition *operator_new) {
    return operator_new->library.start != imports[IMPORT_malloc].original.library.start &&
           imports_library_uses(operator_new, "malloc");
}

// A debugging allocator may build malloc on one of these. The C library has slots for them, but for other work.
static bool is_plain(const Definition *malloc_definition) {
    if (malloc_definition->library.start == imports_find(C_RUNTIME_MARK).library.start) return true;
    return !imports_library_uses(malloc_definition, "calloc") && !imports_library_uses(malloc_definition, "realloc") &&
           !imports_library_uses(malloc_definition, "memalign") &&
           !imports_library_uses(malloc_definition, "posix_memalign");
}

static void find_originals(void) {
#define AS_IMPORT(function, parameters, arguments) \
    imports[IMPORT_##function] = (Import){#function, (AnyFunction)hook_##function, .original = imports_find(#function)};
    FUNCTIONS(AS_IMPORT)
    imports[IMPORT_free].ignores_null = true;
    imports[IMPORT__ZdlPv].ignores_null = imports[IMPORT__ZdlPvm].ignores_null = true;
    imports[IMPORT__ZdaPv].ignores_null = imports[IMPORT__ZdaPvm].ignores_null = true;

    if (is_plain(&imports[IMPORT_malloc].original)) imports[IMPORT_malloc].hook = (AnyFunction)hook_plain_malloc;
    bool is_loaded_with_program = library_range_holds(imports_find("lua_newstate").library, (uintptr_t)imports);
    if (is_loaded_with_program && imports_thread_pointer() != 0) {
        thread_offset = (uintptr_t)&thread_sampler - imports_thread_pointer();
    }
    const Definition *operator_new = &imports[IMPORT__Znwm].original;
    if (operator_new->function != NULL && draws_on_malloc(operator_new)) {
        for (size_t index = IMPORT__Znwm; index < IMPORT_COUNT; index++) imports[index].original.function = NULL;
    }
    if (imports[IMPORT_malloc].original.is_in_program) {
        unseen[PROGRAM] = imports[IMPORT_malloc].original.library;
        unseen[C_RUNTIME] = imports_find(C_RUNTIME_MARK).library;
        unseen[CXX_RUNTIME] = imports_find(CXX_RUNTIME_MARK).library;
    }
}

bool hooks_prepare(void) {
    if (imports[IMPORT_malloc].name == NULL) find_originals();
    return ORIGINAL(malloc) != NULL && ORIGINAL(realloc) != NULL && ORIGINAL(free) != NULL;
}

bool hooks_install(void) {
    static const AllocatorWatcher watcher = {allocate_for_vm, allocate_by_default};
    process_heap_watch_allocators(&watcher);
    return imports_patch(imports, IMPORT_COUNT);
}

void hooks_remove(void) {
    imports_restore(imports, IMPORT_COUNT);
    process_heap_watch_allocators(NULL);
}
