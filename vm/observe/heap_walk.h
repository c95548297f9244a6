// The heap as a graph: which cells are live, what each one is, and its named edges.
//
// Thread: the VM's, at a point where the C API could be called.
// Invariants:
//   - Nothing here allocates from the VM, runs Lua code or changes what the collector will do. No finalizer runs and no
//     weak entry is cleared.
//   - A cell is live if the program could still reach it. One that only waits for its finalizer is not.
//   - Cells and text stay valid until the VM next runs.
#ifndef TYCHO_VM_OBSERVE_HEAP_WALK_H
#define TYCHO_VM_OBSERVE_HEAP_WALK_H

#include "lua.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An object, or a block that an object owns, such as a table's array. Cells are at least 8 bytes apart.
typedef struct Object HeapCell;

typedef enum {
    CELL_STRING,
    CELL_TABLE,
    CELL_LUA_FUNCTION,
    CELL_C_FUNCTION,
    CELL_USERDATA,
    CELL_THREAD,
    CELL_CODE,    // what the closures of one function share
    CELL_UPVALUE, // it has no edges: a closure's edges lead straight to the values
    CELL_LAYOUT,  // the keys that tables with the same fields share
} CellKind;

typedef struct CellText {
    const char *bytes; // NULL if there is none
    size_t length;
} CellText;

typedef enum {
    EDGE_FIELD,    // a table's value under the string `name`
    EDGE_ENTRY,    // a table's value under any other key
    EDGE_VARIABLE, // the local or upvalue called `name`
    EDGE_INTERNAL, // anything else, described by `label`
} EdgeKind;

typedef enum { KEY_BOOLEAN, KEY_INTEGER, KEY_FLOAT, KEY_POINTER, KEY_CELL } EdgeKeyKind;

typedef struct EdgeKey {
    EdgeKeyKind kind;
    union {
        int64_t integer; // also for a boolean, and for the address in a light userdata or C function
        double number;
        const HeapCell *cell;
    };
} EdgeKey;

typedef struct HeapEdge {
    const HeapCell *target;
    EdgeKind kind;
    bool is_weak; // the target need not be live
    // If not NULL, the edge keeps its target live for just as long as this is: the weak key of a value, or the weak
    // value of a string key.
    const HeapCell *condition;
    union {
        const HeapCell *name;
        const char *label; // static text
        EdgeKey key;
    };
} HeapEdge;

typedef void (*EdgeVisitor)(const HeapEdge *edge, void *context);
typedef void (*CellVisitor)(const HeapCell *cell, size_t bytes, void *context);

// Visits what the program itself holds: the globals, the registry and the threads that are running.
void heap_walk_roots(lua_State *L, EdgeVisitor visit, void *context);

// Visits what the VM holds for its own use.
void heap_walk_internal_roots(lua_State *L, EdgeVisitor visit, void *context);

// Visits the edges of the live object `cell`, in the same order each time.
void heap_walk_edges(lua_State *L, const HeapCell *cell, EdgeVisitor visit, void *context);

// For a walk in pieces, inside the VM. The first visits the edges of one entry of a hash, given its table's weakness.
// The second visits about `count` of a CELL_CODE's from `*position`, which starts at 0, and returns true at their end.
struct Value;
void heap_walk_node(unsigned weakness, const struct Value *key, const struct Value *value, EdgeVisitor visit,
                    void *context);
bool heap_walk_code_piece(const HeapCell *code, uint64_t *position, uint32_t count, EdgeVisitor visit, void *context);

// Visits the blocks that the live object `cell` owns, or with NULL, that the VM itself does.
void heap_walk_blocks(lua_State *L, const HeapCell *cell, CellVisitor visit, void *context);

// Finds out which objects are live. Unless it returns false for want of memory, heap_walk_end must follow.
bool heap_walk_begin(lua_State *L);

// Visits each live object, with what the collector counts for it apart from its blocks.
void heap_walk_objects(lua_State *L, CellVisitor visit, void *context);

void heap_walk_end(lua_State *L);

// Between heap_walk_begin and heap_walk_end, for an object.
bool heap_cell_is_live(const HeapCell *cell);

// Each object has one bit for a walker to recognize it by later. A new object's is clear, even at an old address.
bool heap_cell_is_known(const HeapCell *cell);
void heap_cell_set_known(const HeapCell *cell);

bool heap_cell_is_block(const HeapCell *cell);
CellKind heap_cell_kind(const HeapCell *cell);
CellText heap_string_text(const HeapCell *string);

// Of a Lua function, or of its code, for code_events.h.
const struct Prototype *heap_cell_prototype(const HeapCell *function);

// Of a table or userdata; NULL if it has none.
const HeapCell *heap_cell_metatable(const HeapCell *cell);

// What the objects with this metatable are called, if it says or its methods' names do.
CellText heap_class_name(lua_State *L, const HeapCell *metatable);

enum { MAX_TABLE_KEYS = 64 };

typedef struct TableKeys {
    uint32_t count;
    bool is_in_order; // in which they were added
    const HeapCell *keys[MAX_TABLE_KEYS];
} TableKeys;

// Lists a table's keys outside its array. Returns false if there are none, or too many, or any but short strings.
bool heap_table_keys(lua_State *L, const HeapCell *table, TableKeys *out);

// The coroutine that a CELL_THREAD is, for frames.h, if it has yielded; else NULL.
lua_State *heap_yielded_coroutine(const HeapCell *thread);

// The name that the host has given to this very userdata or C closure, or NULL.
const char *heap_given_name(lua_State *L, const HeapCell *cell);

#endif
