// imports.h for ELF and glibc. The slots are found through each library's relocations: those of its global offset
// table, and those that put a function's address in its data.
//
// The lock of imports_run_locked is the one that dl_iterate_phdr holds. It is recursive, and the loader holds it to
// list a library and to unmap one, but not while it runs constructors.
#define _GNU_SOURCE
#include "base/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#if defined TYCHO_HAVE_PROFILER && defined __GLIBC__ && (defined __x86_64__ || defined __aarch64__)

#ifdef __x86_64__
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT, DATA = R_X86_64_64, COPY = R_X86_64_COPY };
#else
enum {
    CALL_SLOT = R_AARCH64_JUMP_SLOT,
    ADDRESS_SLOT = R_AARCH64_GLOB_DAT,
    DATA = R_AARCH64_ABS64,
    COPY = R_AARCH64_COPY
};
#endif

typedef _Atomic uintptr_t Slot;

// ---- Reading a library ----

typedef struct Relocations {
    const Elf64_Rela *first;
    size_t count;
} Relocations;

typedef struct Library {
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
    LibraryRange range;
    const Elf64_Sym *symbols;
    const char *names;
    const uint32_t *gnu_hash;
    const uint32_t *old_hash;
    Relocations data;
    Relocations calls;
} Library;

// The loader makes the addresses in a dynamic section absolute, unless the section is read-only.
static const void *dynamic_address(const Library *library, const Elf64_Dyn *entry) {
    uintptr_t address = entry->d_un.d_ptr;
    return (const void *)(library_range_holds(library->range, address) ? address : library->base + address);
}

static void read_dynamic_section(Library *library, const Elf64_Dyn *entry) {
    size_t relative_count = 0;
    for (; entry->d_tag != DT_NULL; entry++) {
        switch (entry->d_tag) {
        case DT_SYMTAB: library->symbols = dynamic_address(library, entry); break;
        case DT_STRTAB: library->names = dynamic_address(library, entry); break;
        case DT_GNU_HASH: library->gnu_hash = dynamic_address(library, entry); break;
        case DT_HASH: library->old_hash = dynamic_address(library, entry); break;
        case DT_RELA: library->data.first = dynamic_address(library, entry); break;
        case DT_RELASZ: library->data.count = entry->d_un.d_val / sizeof(Elf64_Rela); break;
        case DT_RELACOUNT: relative_count = entry->d_un.d_val; break;
        case DT_JMPREL: library->calls.first = dynamic_address(library, entry); break;
        case DT_PLTRELSZ: library->calls.count = entry->d_un.d_val / sizeof(Elf64_Rela); break;
        default: break;
        }
    }
    // Those that name no symbol come first, and are most of a large library's.
    if (library->data.first != NULL && relative_count <= library->data.count) {
        library->data = (Relocations){library->data.first + relative_count, library->data.count - relative_count};
    }
}

// Returns false if it has no symbols.
static bool read_library(const struct dl_phdr_info *info, Library *out) {
    *out = (Library){.base = info->dlpi_addr,
                     .segments = info->dlpi_phdr,
                     .segment_count = info->dlpi_phnum,
                     .range = {UINTPTR_MAX, 0}};
    const Elf64_Dyn *dynamic = NULL;
    for (const Elf64_Phdr *segment = out->segments; segment < out->segments + out->segment_count; segment++) {
        uintptr_t start = out->base + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC) dynamic = (const Elf64_Dyn *)start;
        if (segment->p_type != PT_LOAD) continue;
        if (start < out->range.start) out->range.start = start;
        if (start + segment->p_memsz > out->range.end) out->range.end = start + segment->p_memsz;
    }
    if (dynamic != NULL) read_dynamic_section(out, dynamic);
    return out->symbols != NULL && out->names != NULL;
}

static size_t count_relocations(const Library *library) {
    return library->data.count + library->calls.count;
}

static const Elf64_Rela *relocation_at(const Library *library, size_t index) {
    return index < library->data.count ? &library->data.first[index]
                                       : &library->calls.first[index - library->data.count];
}

static const Elf64_Sym *symbol_of(const Library *library, const Elf64_Rela *relocation) {
    return &library->symbols[ELF64_R_SYM(relocation->r_info)];
}

static bool has_name(const Library *library, const Elf64_Sym *symbol, const char *name) {
    const char *own = library->names + symbol->st_name;
    return own[0] == name[0] && own[1] == name[1] && own[2] == name[2] && strcmp(own, name) == 0;
}

// ---- Finding a definition ----

// A symbol with a value is a definition or a stub.
static bool is_match(const Library *library, uint32_t index, const char *name) {
    return library->symbols[index].st_value != 0 && has_name(library, &library->symbols[index], name);
}

static const Elf64_Sym *find_by_gnu_hash(const Library *library, const char *name) {
    uint32_t hash = 5381;
    for (const char *at = name; *at != '\0'; at++) hash = hash * 33 + (uint8_t)*at;
    const uint32_t *header = library->gnu_hash;
    uint32_t bucket_count = header[0], first_hashed = header[1], filter_words = header[2];
    const uint32_t *buckets = header + 4 + (size_t)2 * filter_words, *chains = buckets + bucket_count;
    for (uint32_t index = bucket_count > 0 ? buckets[hash % bucket_count] : 0; index != 0; index++) {
        if (is_match(library, index, name)) return &library->symbols[index];
        if (chains[index - first_hashed] & 1) break;
    }
    return NULL;
}

static const Elf64_Sym *find_symbol(const Library *library, const char *name) {
    if (library->gnu_hash != NULL) return find_by_gnu_hash(library, name);
    uint32_t symbol_count = library->old_hash != NULL ? library->old_hash[1] : 0;
    for (uint32_t index = 0; index < symbol_count; index++) {
        if (is_match(library, index, name)) return &library->symbols[index];
    }
    return NULL;
}

typedef struct Search {
    const char *name;
    bool is_past_program;
    Definition found;
} Search;

static int search_library(struct dl_phdr_info *info, size_t info_bytes, void *context) {
    (void)info_bytes;
    Search *search = context;
    bool is_program = !search->is_past_program;
    search->is_past_program = true;
    if (is_program && info->dlpi_name[0] != '\0') return true; // Tycho is in a namespace of its own, from dlmopen
    Library library;
    if (!read_library(info, &library)) return false;
    const Elf64_Sym *symbol = find_symbol(&library, search->name);
    if (symbol != NULL && symbol->st_shndx != SHN_UNDEF) {
        bool is_plain = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC; // and not one that picks the function
        search->found.function = is_plain ? (AnyFunction)(library.base + symbol->st_value) : NULL;
        search->found.library = library.range;
        search->found.is_in_program = is_program;
        return true;
    }
    if (symbol != NULL && is_program) search->found.stub = library.base + symbol->st_value;
    const Elf64_Sym *mark = find_symbol(&library, "gnu_get_libc_version");
    return mark != NULL && mark->st_shndx != SHN_UNDEF;
}

// dlsym would give the stub, which leads back to the hook. It would also wait for constructors, and clear dlerror.
Definition imports_find(const char *name) {
    Search search = {.name = name};
    dl_iterate_phdr(search_library, &search);
    return search.found;
}

typedef struct UseSearch {
    uintptr_t library_start;
    const char *name;
} UseSearch;

static int search_uses(struct dl_phdr_info *info, size_t info_bytes, void *context) {
    (void)info_bytes;
    const UseSearch *search = context;
    Library library;
    if (!read_library(info, &library) || library.range.start != search->library_start) return false;
    for (size_t index = 0; index < count_relocations(&library); index++) {
        if (has_name(&library, symbol_of(&library, relocation_at(&library, index)), search->name)) return true;
    }
    return false;
}

bool imports_library_uses(const Definition *definition, const char *name) {
    return dl_iterate_phdr(search_uses, &(UseSearch){definition->library.start, name});
}

// ---- Watching the loader ----

// dlopen and dlsym look at their return address, for the caller's RUNPATH, namespace and RTLD_NEXT. So their hooks must
// end in a jump, which C cannot promise. Each saves the three arguments, and asks imports_enter_loader where to go.
#ifdef __x86_64__
#define LOADER_HOOK_CODE(number)                                                                  \
    "endbr64\n push %rdi\n .cfi_adjust_cfa_offset 8\n push %rsi\n .cfi_adjust_cfa_offset 8\n"     \
    "push %rdx\n .cfi_adjust_cfa_offset 8\n mov $" #number ", %edi\n call imports_enter_loader\n" \
    "pop %rdx\n .cfi_adjust_cfa_offset -8\n pop %rsi\n .cfi_adjust_cfa_offset -8\n"               \
    "pop %rdi\n .cfi_adjust_cfa_offset -8\n jmp *%rax\n"
#else
#define LOADER_HOOK_CODE(number)                                                                \
    "hint #34\n stp x0, x1, [sp, #-32]!\n .cfi_adjust_cfa_offset 32\n stp x2, x30, [sp, #16]\n" \
    ".cfi_rel_offset x30, 24\n mov w0, #" #number "\n bl imports_enter_loader\n mov x16, x0\n"  \
    "ldp x2, x30, [sp, #16]\n .cfi_restore x30\n ldp x0, x1, [sp], #32\n .cfi_adjust_cfa_offset -32\n br x16\n"
#endif

#define LOADER_HOOK(name, number)                                                                               \
    __attribute__((visibility("hidden"))) void name(void);                                                      \
    __asm__(".pushsection .text\n .p2align 4\n .globl " #name "\n .hidden " #name "\n .type " #name             \
            ", %function\n" #name ":\n .cfi_startproc\n" LOADER_HOOK_CODE(number) ".cfi_endproc\n .size " #name \
                                                                                  ", . - " #name "\n .popsection")

LOADER_HOOK(imports_hook_dlopen, 0);
LOADER_HOOK(imports_hook_dlmopen, 1);
LOADER_HOOK(imports_hook_dlsym, 2);
LOADER_HOOK(imports_hook_dlvsym, 3);

enum { FIRST_LOOKUP = 2, LOADER_IMPORT_COUNT = 4 };

static Import loader_imports[LOADER_IMPORT_COUNT] = {
    {.name = "dlopen", .hook = imports_hook_dlopen},
    {.name = "dlmopen", .hook = imports_hook_dlmopen},
    {.name = "dlsym", .hook = imports_hook_dlsym},
    {.name = "dlvsym", .hook = imports_hook_dlvsym},
};

static _Atomic(const LoaderWatcher *) loader_watcher;

__attribute__((used)) AnyFunction imports_enter_loader(uint32_t number) {
    const LoaderWatcher *watcher = loader_watcher;
    (number < FIRST_LOOKUP ? watcher->before_open : watcher->before_lookup)();
    return loader_imports[number].original.function;
}

// _dl_find_object, from glibc 2.35. Unlike dl_iterate_phdr, it knows a library only once that has been relocated.
typedef int (*FindObject)(void *address, void *out_description);
static _Atomic(FindObject) find_object;

static bool is_relocated(const Library *library) {
    uint64_t description[32];
    return atomic_load(&find_object)((void *)library->range.start, description) == 0;
}

static _Atomic(const char *) single_threaded_flag;

// These are looked up, so that Tycho still runs with a glibc that lacks them.
bool imports_prepare(const LoaderWatcher *watcher) {
    loader_watcher = watcher;
    if (find_object != NULL) return true;
    single_threaded_flag = dlsym(RTLD_DEFAULT, "__libc_single_threaded");
    find_object = (FindObject)dlsym(RTLD_DEFAULT, "_dl_find_object");
    return find_object != NULL;
}

bool imports_is_single_threaded(void) {
    const char *flag = single_threaded_flag;
    return flag != NULL && *flag;
}

typedef struct Task {
    void (*run)(void *context);
    void *context;
} Task;

// Orders the tasks in a way that a race checker can see, as the loader's lock is not.
static atomic_uint tasks_done;

static int run_task(struct dl_phdr_info *info, size_t info_bytes, void *context) {
    (void)info;
    (void)info_bytes;
    const Task *task = context;
    if (tasks_done == 0) {
        for (Import *import = loader_imports; import < loader_imports + LOADER_IMPORT_COUNT; import++) {
            import->original = imports_find(import->name);
        }
    }
    task->run(task->context);
    tasks_done |= 1;
    return true;
}

void imports_run_locked(void (*task)(void *context), void *context) {
    dl_iterate_phdr(run_task, &(Task){task, context});
}

// ---- Changing slots ----

typedef struct Pass {
    const Import *imports;
    size_t count;
    bool restores;
    size_t libraries_to_skip;
    bool is_unfinished;
} Pass;

static const Import *find_among(const Import *imports, size_t count, const Library *library, const Elf64_Sym *symbol) {
    for (const Import *import = imports; import < imports + count; import++) {
        if (import->original.function != NULL && has_name(library, symbol, import->name)) return import;
    }
    return NULL;
}

// Returns NULL unless the relocation fills a slot with the address of one of the pass's functions.
static const Import *import_of(const Pass *pass, const Library *library, const Elf64_Rela *relocation) {
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    if (type != CALL_SLOT && type != ADDRESS_SLOT && type != DATA) return NULL;
    if (relocation->r_addend != 0 || relocation->r_offset % sizeof(Slot) != 0) return NULL;
    const Elf64_Sym *symbol = symbol_of(library, relocation);
    const Import *import = find_among(pass->imports, pass->count, library, symbol);
    return import != NULL ? import : find_among(loader_imports, LOADER_IMPORT_COUNT, library, symbol);
}

static Slot *slot_of(const Library *library, const Elf64_Rela *relocation) {
    return (Slot *)(library->base + relocation->r_offset);
}

// Until its first call, a lazy slot leads to the library's own code for asking the loader.
static bool is_unbound(const Library *library, const Elf64_Rela *relocation) {
    uintptr_t value = *slot_of(library, relocation);
    const Elf64_Sym *symbol = symbol_of(library, relocation);
    return ELF64_R_TYPE(relocation->r_info) == CALL_SLOT && library_range_holds(library->range, value) &&
           (symbol->st_shndx == SHN_UNDEF || value != library->base + symbol->st_value);
}

// Calls through a slot as the library's own stub would. On Arm that tells the loader which slot it is, in a register.
#ifdef __x86_64__
static void imports_call_slot(void *first, size_t second, size_t third, Slot *slot) {
    ((void (*)(void *, size_t, size_t))atomic_load(slot))(first, second, third);
}
#else
__attribute__((visibility("hidden"))) void imports_call_slot(void *first, size_t second, size_t third, Slot *slot);
__asm__(".pushsection .text\n .p2align 4\n .globl imports_call_slot\n .hidden imports_call_slot\n"
        ".type imports_call_slot, %function\n imports_call_slot:\n .cfi_startproc\n"
        "hint #34\n mov x16, x3\n ldr x17, [x16]\n br x17\n"
        ".cfi_endproc\n .size imports_call_slot, . - imports_call_slot\n .popsection");
#endif

// With RTLD_DEEPBIND a library may bind to another malloc than the rest do. Only the loader knows, so this has it bind
// the slots that can be called to no effect, and looks where the bound ones lead.
static bool binds_to_originals(const Pass *pass, const Library *library) {
    for (size_t index = 0; index < count_relocations(library); index++) {
        const Elf64_Rela *relocation = relocation_at(library, index);
        const Import *import = import_of(pass, library, relocation);
        if (import == NULL || ELF64_R_TYPE(relocation->r_info) == DATA) continue;
        Slot *slot = slot_of(library, relocation);
        if (*slot == (uintptr_t)import->hook) continue;
        if (is_unbound(library, relocation) && import->ignores_null) {
            imports_call_slot(NULL, sizeof(Slot), sizeof(Slot), slot);
        }
        bool is_usual = *slot == (uintptr_t)import->original.function || *slot == import->original.stub;
        if (!is_usual && !is_unbound(library, relocation)) return false;
    }
    return true;
}

// The program may have put something else in a variable of its own, even just now, and then that stays.
static void replace(const Library *library, Slot *slot, uintptr_t from, uintptr_t to) {
    uintptr_t address = (uintptr_t)slot, page_bytes = getauxval(AT_PAGESZ), page_mask = ~(page_bytes - 1);
    bool is_writable = false, is_protected = false;
    for (size_t index = 0; index < library->segment_count; index++) {
        const Elf64_Phdr *segment = &library->segments[index];
        LibraryRange range = {library->base + segment->p_vaddr, library->base + segment->p_vaddr + segment->p_memsz};
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W) is_writable |= library_range_holds(range, address);
        // The loader protects whole pages, and rounds both ends down.
        LibraryRange pages = {range.start & page_mask, range.end & page_mask};
        if (segment->p_type == PT_GNU_RELRO) is_protected |= library_range_holds(pages, address);
    }
    if (!is_writable || *slot != from) return;
    void *page = (void *)(address & page_mask);
    if (is_protected && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return;
    atomic_compare_exchange_strong(slot, &from, to);
    if (is_protected) mprotect(page, page_bytes, PROT_READ);
}

static void change_slot(const Pass *pass, const Library *library, Slot *slot, const Import *import) {
    uintptr_t original = (uintptr_t)import->original.function, hook = (uintptr_t)import->hook;
    uintptr_t from = pass->restores ? hook : original, to = pass->restores ? original : hook;
    if (original != 0 && *slot == from) replace(library, slot, from, to);
}

// A library's variable moves into a program that uses it. libxml2 keeps its pointer to free in one.
static void change_copied_variable(const Pass *pass, const Library *library, const Elf64_Rela *relocation) {
    enum { MAX_WORDS = 16 }; // which is more than a table of an allocator's functions has
    size_t words = symbol_of(library, relocation)->st_size / sizeof(Slot);
    if (words > MAX_WORDS || relocation->r_offset % sizeof(Slot) != 0) return;
    for (size_t word = 0; word < words; word++) {
        for (size_t index = 0; index < pass->count; index++) {
            change_slot(pass, library, slot_of(library, relocation) + word, &pass->imports[index]);
        }
    }
}

static int change_library(struct dl_phdr_info *info, size_t info_bytes, void *context) {
    (void)info_bytes;
    Pass *pass = context;
    if (pass->libraries_to_skip > 0) {
        pass->libraries_to_skip--;
        return false;
    }
    Library library;
    if (!read_library(info, &library) || count_relocations(&library) == 0) return false;
    if (!is_relocated(&library)) {
        pass->is_unfinished = true;
        return false;
    }
    bool takes_unbound = !pass->restores && binds_to_originals(pass, &library);
    for (size_t index = 0; index < count_relocations(&library); index++) {
        const Elf64_Rela *relocation = relocation_at(&library, index);
        if (ELF64_R_TYPE(relocation->r_info) == COPY) change_copied_variable(pass, &library, relocation);
        const Import *import = import_of(pass, &library, relocation);
        if (import == NULL) continue;
        Slot *slot = slot_of(&library, relocation);
        uintptr_t before = *slot;
        if (takes_unbound && is_unbound(&library, relocation)) replace(&library, slot, before, (uintptr_t)import->hook);
        change_slot(pass, &library, slot, import);
    }
    return false;
}

static uint64_t loaded_when_patched;

static int count_library(struct dl_phdr_info *info, size_t info_bytes, void *count) {
    (void)info;
    (void)info_bytes;
    ++*(size_t *)count;
    return false;
}

static int read_load_count(struct dl_phdr_info *info, size_t info_bytes, void *out_count) {
    (void)info_bytes;
    *(uint64_t *)out_count = info->dlpi_adds;
    return true;
}

uint64_t imports_count_loads(void) {
    uint64_t count = 0;
    dl_iterate_phdr(read_load_count, &count);
    return count;
}

bool imports_patch(const Import *imports, size_t count) {
    uint64_t load_count = imports_count_loads(), new_count = load_count - loaded_when_patched;
    if (new_count == 0) return true;
    size_t listed_count = 0;
    dl_iterate_phdr(count_library, &listed_count);

    // The loader adds to the end of its list.
    Pass pass = {imports, count, .libraries_to_skip = listed_count > new_count ? listed_count - new_count : 0};
    dl_iterate_phdr(change_library, &pass);
    if (!pass.is_unfinished) loaded_when_patched = load_count;
    return !pass.is_unfinished;
}

void imports_restore(const Import *imports, size_t count) {
    dl_iterate_phdr(change_library, &(Pass){imports, count, .restores = true});
    loaded_when_patched = 0;
}

#elif defined TYCHO_HAVE_PROFILER

bool imports_prepare(const LoaderWatcher *watcher) {
    (void)watcher;
    return false;
}

bool imports_is_single_threaded(void) {
    return false;
}

void imports_run_locked(void (*task)(void *context), void *context) {
    task(context);
}

Definition imports_find(const char *name) {
    (void)name;
    return (Definition){0};
}

bool imports_library_uses(const Definition *definition, const char *name) {
    (void)definition;
    (void)name;
    return false;
}

uint64_t imports_count_loads(void) {
    return 0;
}

bool imports_patch(const Import *imports, size_t count) {
    (void)imports;
    (void)count;
    return true;
}

void imports_restore(const Import *imports, size_t count) {
    (void)imports;
    (void)count;
}

#endif
