// The memory and the roots that compiling or loading one chunk needs, and that go away with it.
//
// Invariant: whatever is allocated through a workspace is reachable from it, so an error at any point leaks nothing.
#ifndef TYCHO_VM_CHUNK_WORKSPACE_H
#define TYCHO_VM_CHUNK_WORKSPACE_H

#include "vm/execute/error.h"
#include "vm/object/table.h"

// A growable array in a heap block. All zeros is an empty one.
#define VECTOR(Item)       \
    struct {               \
        Item *items;       \
        uint32_t count;    \
        uint32_t capacity; \
    }

// These two can collect and raise.
#define VECTOR_RESERVE(L, vector, more)                                                                                \
    (UNLIKELY((vector).capacity - (vector).count < (more))                                                             \
         ? (void)((vector).items = vector_grow(L, (vector).items, &(vector).capacity, (size_t)(vector).count + (more), \
                                               VECTOR_ITEM_BYTES(vector)))                                             \
         : (void)0)
#define VECTOR_APPEND(L, vector) (VECTOR_RESERVE(L, vector, 1U), &(vector).items[(vector).count++])

#define VECTOR_ITEM_BYTES(vector) sizeof(__typeof__(*(vector).items))
#define VECTOR_FREE(vm, vector) heap_free_block(vm, (vector).items, (vector).capacity *VECTOR_ITEM_BYTES(vector))

void *vector_grow(lua_State *L, void *items, uint32_t *capacity, size_t needed, size_t item_bytes);

typedef VECTOR(Instruction) CodeVector;

// Makes `code` that of `prototype`. A large function takes the vector's block, and leaves it empty. Can collect and
// raise, so the constants must be rooted.
void code_vector_give(lua_State *L, CodeVector *code, Prototype *prototype);

enum { RECENT_STRING_COUNT = 128, RECENT_NAME_COUNT = 128, RECENT_SHAPE_COUNT = 7, FIRST_ARENA_BYTES = 2048 };

typedef struct ArenaChunk ArenaChunk;

// A position in the arena. Going back to it frees everything that was allocated since.
typedef struct ArenaMark {
    ArenaChunk *chunk; // NULL for the workspace's own bytes
    char *cursor;
} ArenaMark;

typedef struct Workspace {
    lua_State *L;
    Table *roots; // its array holds the objects made so far
    uint32_t root_count;
    uint32_t long_strings; // the stack offset of nil, or of a table that maps each long string to itself
    ArenaMark arena;
    uint32_t arena_chunk_count;
    char *arena_limit;
    VECTOR(char) text;     // for any one piece of text at a time
    const String **recent; // short strings known to be rooted, by hash
    uint32_t recent_mask;
    const String *first_recent[RECENT_STRING_COUNT]; // where `recent` points until the chunk proves large
    String *recent_names[RECENT_NAME_COUNT];         // rooted too, for the lexer
    const Shape *recent_shapes[RECENT_SHAPE_COUNT];  // shapes known to be rooted
    _Alignas(8) char first_arena[FIRST_ARENA_BYTES];
} Workspace;

// Runs `build`, which returns the main prototype, and frees the workspace however that ends. On success
// pushes a closure whose upvalues are closed and nil, and returns LUA_OK; else pushes the error and returns its status.
typedef Prototype *(*ChunkBuilder)(Workspace *workspace, void *context);
int workspace_build_chunk(lua_State *L, Workspace *workspace, ChunkBuilder build, void *context);

// These can collect and raise. The results stay rooted for as long as the workspace lasts.

// Equal strings are the same object, even long ones.
String *workspace_string(Workspace *workspace, const char *bytes, size_t length);
Prototype *workspace_prototype(Workspace *workspace);

// `shape` is the latest result of shape_add_key, which is rooted only until its next call.
void workspace_keep_shape(Workspace *workspace, Shape *shape);

void workspace_append_text(Workspace *workspace, const char *bytes, size_t length);

void arena_grow(Workspace *workspace);
void arena_free_chunks(Workspace *workspace, const ArenaChunk *last_kept);

// `bytes` is a small multiple of 8. Can collect and raise.
ALWAYS_INLINE void *arena_allocate(Workspace *workspace, size_t bytes) {
    if (UNLIKELY((size_t)(workspace->arena_limit - workspace->arena.cursor) < bytes)) arena_grow(workspace);
    char *memory = workspace->arena.cursor;
    workspace->arena.cursor += bytes;
    return memory;
}

ALWAYS_INLINE void arena_release(Workspace *workspace, ArenaMark mark) {
    if (UNLIKELY(workspace->arena.chunk != mark.chunk)) arena_free_chunks(workspace, mark.chunk);
    workspace->arena.cursor = mark.cursor;
}

#endif
