// Reads a blocked VM's stack from another thread. See outside_frames.h.
#include "vm/observe/outside_frames.h"

#include "base/os.h"
#include "base/paths.h"
#include "vm/api/chunk_origin.h"
#include "vm/names/outside_names.h"
#include "vm/object/frame.h"
#include "vm/observe/observation_state.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_BYTES = 16 << 20, MAX_STEPS = 2 * LUAI_MAXSTACK };

typedef struct OutsideWalk {
    const Observation *observation;
    MemoryReader reader;
    OutsideVisitor visit;
    void *context;
    const lua_State *thread;
    const Value *base;
    const Instruction *pc;
    StackPosition resume_position; // of `thread`
    StackPosition c_caller;        // of the frame at `base`
    uint8_t folder_origin;         // whose text is in `folder`, or 0
    char folder[PATH_BYTES];
} OutsideWalk;

#define PEEK(variable, address) memory_reader_copy(&walk->reader, &(variable), address, sizeof(variable))

// Returns a copy from malloc, or NULL.
static char *peek_string(const OutsideWalk *walk, const String *address, size_t *out_length) {
    String string;
    if (!PEEK(string, address) || string.length > MAX_TEXT_BYTES) return NULL;
    if (string.header.tag != TAG_SHORT_STRING && string.header.tag != TAG_LONG_STRING) return NULL;
    char *text = calloc(string.length + 1, 1);
    if (text == NULL || !memory_reader_copy(&walk->reader, text, address->bytes, string.length)) {
        free(text);
        return NULL;
    }
    *out_length = string.length;
    return text;
}

// A byte at a time, since the text may end where its page does.
static bool peek_folder(const OutsideWalk *walk, uint8_t origin, char folder[PATH_BYTES]) {
    char **folders;
    const char *text;
    if (!PEEK(folders, &walk->observation->vm->chunk_origins.folders) ||
        !PEEK(text, folders + origin - ORIGIN_FIRST_FOLDER))
        return false;
    for (size_t index = 0; index < PATH_BYTES && PEEK(folder[index], text + index); index++) {
        if (folder[index] == '\0') return true;
    }
    return false;
}

static int peek_line(const OutsideWalk *walk, const Prototype *prototype, const Instruction *pc) {
    uintptr_t offset = ((uintptr_t)pc - (uintptr_t)prototype->code) / sizeof *pc;
    int line = 0;
    for (uint32_t low = 0, high = prototype->line_count; offset < prototype->code_length && low < high;) {
        uint32_t middle = low + (high - low) / 2;
        LineRun run;
        if (!PEEK(run, prototype->lines + middle)) return 0;
        if (run.offset > offset) {
            high = middle;
        } else {
            line = run.line;
            low = middle + 1;
        }
    }
    return line > 0 ? line : 0;
}

static bool visit_lua_frame(OutsideWalk *walk, const LuaClosure *address) {
    LuaClosure closure;
    Prototype prototype;
    if (!PEEK(closure, address) || !PEEK(prototype, closure.prototype)) return false;
    if (prototype.header.tag != TAG_PROTOTYPE) return false;
    uint8_t origin = prototype.header.extra;
    if (origin >= ORIGIN_FIRST_FOLDER && origin != walk->folder_origin) {
        if (!peek_folder(walk, origin, walk->folder)) return false;
        walk->folder_origin = origin;
    }
    FunctionDescription function = code_events_describe_numbers(&prototype);
    size_t length;
    char *name = prototype.first_line != 0 ? peek_string(walk, prototype.name, &length) : NULL;
    char *owner = prototype.namesake_number != 0 ? peek_string(walk, prototype.owner, &length) : NULL;
    char *source = peek_string(walk, prototype.source, &function.chunk_name_length);
    function.name = name;
    function.owner = owner;
    if (source != NULL) function.chunk_name = source;
    if (origin >= ORIGIN_FIRST_FOLDER) function.folder = walk->folder;
    function.is_from_file = function.is_from_file && source != NULL;
    bool goes_on = walk->visit(walk->context, &(OutsideFrame){.thread = walk->thread,
                                                              .function = function,
                                                              .line = peek_line(walk, &prototype, walk->pc),
                                                              .c_caller = walk->c_caller});
    free(name);
    free(owner);
    free(source);
    return goes_on;
}

// The name that the VM thread would give, as far as the frame's caller does not matter.
static NativeName peek_name(const OutsideWalk *walk, OutsideFunction function, NameBuffer *buffer, OutsideName *found) {
    Value argument;
    if (function.address == package_require && PEEK(argument, walk->base) && value_is_string(&argument) &&
        outside_names_read_string(&walk->reader, argument.as.string, found->text))
        return native_names_of_module(found->text, buffer);
    const NameIndex *index;
    bool is_found = memory_reader_copy(&walk->reader, (void *)&index, (const void *)&walk->observation->names.index,
                                       sizeof(NameIndex *)) &&
                    outside_names_find_known(&walk->reader, index, function, found);
    NativeName standard = observe_name_address(function.address, buffer);
    if (!is_found && standard.text == NULL)
        is_found = outside_names_search(&walk->reader, walk->observation->vm, function, found);
    return is_found ? (NativeName){.text = found->text, .identity = found->identity} : standard;
}

static bool visit_frame(OutsideWalk *walk, const Value *function) {
    OutsideFrame frame = {.thread = walk->thread, .c_caller = walk->c_caller};
    switch (function->tag) {
    case TAG_INTERNAL: return true;
    case TAG_LUA_CLOSURE: return visit_lua_frame(walk, function->as.lua_closure);
    case TAG_C_FUNCTION: frame.native = function->as.c_function; break;
    case TAG_BUILTIN: PEEK(frame.native, &function->as.builtin->function); break;
    case TAG_C_CLOSURE: PEEK(frame.native, (const char *)function->as.c_closure + offsetof(CClosure, function)); break;
    default: break;
    }
    if (frame.native == NULL) return false;
    if (package_is_searcher(frame.native)) return true;
    NameBuffer buffer;
    OutsideName found;
    frame.name = peek_name(walk, (OutsideFunction){*function, frame.native}, &buffer, &found);
    return walk->visit(walk->context, &frame);
}

static bool enter_thread(OutsideWalk *walk, lua_State *const *reference) {
    if (!PEEK(walk->thread, reference)) return false;
    if (walk->thread == NULL) return true;
    lua_State thread;
    if (!PEEK(thread, walk->thread)) return false;
    walk->base = thread.base;
    walk->pc = thread.pc;
    walk->resume_position = thread_resume_position(&thread);
    return true;
}

// frame_step_out, on copies. `link` is that of `origin`.
static bool step_out(OutsideWalk *walk, const Value *origin, Link link) {
    LinkKind kind = link_kind(link);
    if (kind == LINK_BOTTOM) return enter_thread(walk, &walk->thread->resumer);
    if (kind == LINK_INSTRUCTION) {
        Instruction call;
        walk->pc = link_pc(link);
        if (!PEEK(call, walk->pc)) return false;
        walk->base = (const Value *)((const char *)origin - instruction_a(call));
        return true;
    }
    walk->base = origin + 1 - link_distance(link);
    return kind < LINK_METAMETHOD || PEEK(walk->pc, &origin[-1].as.pc);
}

static bool visit_all_frames(OutsideWalk *walk, lua_State *const *first_thread) {
    if (!enter_thread(walk, first_thread)) return false;
    for (size_t step = 0; walk->thread != NULL; step++) {
        Value function;
        if (step == MAX_STEPS || !PEEK(function, walk->base - 1)) return false;
        const Value *origin = walk->base - 1;
        Link link = function.link;
        if (link_kind(link) == LINK_VARARG) {
            origin -= link_distance(link);
            if (!PEEK(link, &origin->link)) return false;
        }
        walk->c_caller = link_c_caller(link, walk->resume_position);
        if (!visit_frame(walk, &function) || !step_out(walk, origin, link)) return false;
    }
    return true;
}

static bool walk_from(const Observation *observation, lua_State *const *first_thread, OutsideVisitor visit,
                      void *context) {
    OutsideWalk walk = {.observation = observation, .visit = visit, .context = context};
    if (!memory_reader_open(&walk.reader)) return false;
    bool reached_root = visit_all_frames(&walk, first_thread);
    memory_reader_close(&walk.reader);
    return reached_root;
}

bool observe_walk_from_outside(const Observation *observation, OutsideVisitor visit, void *context) {
    return walk_from(observation, &observation->vm->running, visit, context);
}

bool observe_walk_coroutine_from_outside(const Observation *observation, const lua_State *coroutine,
                                         OutsideVisitor visit, void *context) {
    return walk_from(observation, (lua_State *const *)&coroutine, visit, context);
}
