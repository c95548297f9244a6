// The memory and the roots that compiling or loading one chunk needs.
#include "vm/chunk/workspace.h"

#include "vm/chunk/namesakes.h"
#include "vm/execute/protect.h"
#include "vm/execute/stack.h"
#include "vm/heap/code_space.h"
#include "vm/object/function.h"

#include <string.h>

enum {
    ARENA_CHUNK_BYTES = 16 * 1024,
    FIRST_VECTOR_BYTES = 128,
    FIRST_ROOT_COUNT = 16,
    LARGE_RECENT_COUNT = 1 << 14,
    STACK_SLOTS = 8, // the two tables, and the pieces of an error message
};

struct ArenaChunk {
    ArenaChunk *previous;
    _Alignas(8) char bytes[ARENA_CHUNK_BYTES];
};

void *vector_grow(lua_State *L, void *items, uint32_t *capacity, size_t needed, size_t item_bytes) {
    size_t grown = *capacity == 0 ? FIRST_VECTOR_BYTES / item_bytes : (size_t)*capacity * 2;
    if (grown < needed || grown > UINT32_MAX) grown = needed;
    if (grown > UINT32_MAX) error_raise_memory(L);
    items = heap_resize_block(L, items, *capacity * item_bytes, grown * item_bytes);
    *capacity = (uint32_t)grown;
    return items;
}

void code_vector_give(lua_State *L, CodeVector *code, Prototype *prototype) {
    size_t bytes = code->count * sizeof(Instruction);
    if (bytes < MIN_CODE_BLOCK_BYTES) {
        prototype_set_code(L, prototype, code->items, code->count);
        return;
    }
    prototype->code = heap_resize_block(L, code->items, code->capacity * sizeof(Instruction), bytes);
    prototype->code_length = code->count;
    *code = (CodeVector){0};
    barrier_any(L->vm, &prototype->header);
}

void workspace_append_text(Workspace *workspace, const char *bytes, size_t length) {
    if (length == 0) return;
    VECTOR_RESERVE(workspace->L, workspace->text, length);
    memcpy(workspace->text.items + workspace->text.count, bytes, length);
    workspace->text.count += (uint32_t)length;
}

void arena_grow(Workspace *workspace) {
    ArenaChunk *chunk = heap_new_block(workspace->L, sizeof(ArenaChunk));
    chunk->previous = workspace->arena.chunk;
    workspace->arena_chunk_count++;
    workspace->arena = (ArenaMark){chunk, chunk->bytes};
    workspace->arena_limit = chunk->bytes + ARENA_CHUNK_BYTES;
}

void arena_free_chunks(Workspace *workspace, const ArenaChunk *last_kept) {
    ArenaChunk *chunk = workspace->arena.chunk;
    while (chunk != last_kept) {
        ArenaChunk *previous = chunk->previous;
        heap_free_block(workspace->L->vm, chunk, sizeof(ArenaChunk));
        workspace->arena_chunk_count--;
        chunk = previous;
    }
    workspace->arena.chunk = chunk;
    workspace->arena_limit =
        chunk != NULL ? chunk->bytes + ARENA_CHUNK_BYTES : workspace->first_arena + FIRST_ARENA_BYTES;
}

// A free slot always remains, because growing the array could collect the very object that is to go in it.
static void keep(Workspace *workspace, Object *object) {
    Table *roots = workspace->roots;
    value_set_object(&roots->array[workspace->root_count++], object);
    barrier_any(workspace->L->vm, &roots->header);
    if (UNLIKELY(workspace->root_count == roots->array_capacity))
        table_reserve_array(workspace->L, roots, (uint64_t)workspace->root_count * 2);
}

static String *share_long_string(Workspace *workspace, String *string) {
    lua_State *L = workspace->L;
    Value *key = L->top;
    stack_push_object(L, &string->header);
    if (value_is_nil(L->stack + workspace->long_strings))
        value_set_table(L->stack + workspace->long_strings, table_create(L, L->top, 0, 1));
    Table *known = L->stack[workspace->long_strings].as.table;
    const Value *earlier = table_get(L->vm, known, key);
    if (value_is_nil(earlier))
        table_set(L, known, key, key);
    else
        string = earlier->as.string;
    L->top = key;
    return string;
}

// A data file repeats more names than the first cache holds, and each miss takes a root.
static NEVER_INLINE void enlarge_recent(Workspace *workspace) {
    size_t bytes = LARGE_RECENT_COUNT * sizeof(String *);
    workspace->recent = (const String **)memset(heap_new_block(workspace->L, bytes), 0, bytes);
    workspace->recent_mask = LARGE_RECENT_COUNT - 1;
}

String *workspace_string(Workspace *workspace, const char *bytes, size_t length) {
    String *string = string_create(workspace->L, bytes, length);
    if (UNLIKELY(length > MAX_SHORT_STRING_LENGTH)) return share_long_string(workspace, string);
    const String **recent = &workspace->recent[string->hash & workspace->recent_mask];
    if (*recent != string) {
        *recent = string;
        keep(workspace, &string->header);
        if (UNLIKELY(workspace->root_count > LARGE_RECENT_COUNT) && workspace->recent == workspace->first_recent)
            enlarge_recent(workspace);
    }
    return string;
}

Prototype *workspace_prototype(Workspace *workspace) {
    Prototype *prototype = prototype_create(workspace->L);
    keep(workspace, &prototype->header);
    return prototype;
}

void workspace_keep_shape(Workspace *workspace, Shape *shape) {
    const Shape **recent = &workspace->recent_shapes[(uintptr_t)shape % RECENT_SHAPE_COUNT];
    if (*recent == shape) return;
    *recent = shape;
    keep(workspace, &shape->header);
}

typedef struct Job {
    Workspace *workspace;
    ChunkBuilder build;
    void *context;
} Job;

static void run_job(lua_State *L, void *context) {
    const Job *job = context;
    Workspace *workspace = job->workspace;
    stack_ensure(L, STACK_SLOTS);
    uint32_t result = stack_offset(L, L->top);
    workspace->roots = table_create(L, L->top, FIRST_ROOT_COUNT, 0);
    workspace->long_strings = stack_offset(L, L->top);
    value_set_nil(L->top++);

    Prototype *main = job->build(workspace, job->context);
    namesakes_number(L, main);
    LuaClosure *closure = lua_closure_create(L, main);
    L->top = L->stack + result;
    stack_push_object(L, &closure->header);
    lua_closure_create_upvalues(L, closure);
}

int workspace_build_chunk(lua_State *L, Workspace *workspace, ChunkBuilder build, void *context) {
    memset(workspace, 0, offsetof(Workspace, first_arena));
    workspace->L = L;
    workspace->recent = workspace->first_recent;
    workspace->recent_mask = RECENT_STRING_COUNT - 1;
    workspace->arena.cursor = workspace->first_arena;
    workspace->arena_limit = workspace->first_arena + FIRST_ARENA_BYTES;
    Job job = {workspace, build, context};
    int status = protect_run(L, run_job, &job, stack_offset(L, L->top), OUTER_HANDLER);
    arena_free_chunks(workspace, NULL);
    VECTOR_FREE(L->vm, workspace->text);
    if (workspace->recent != workspace->first_recent)
        heap_free_block(L->vm, (void *)workspace->recent, LARGE_RECENT_COUNT * sizeof(String *));
    return status;
}
