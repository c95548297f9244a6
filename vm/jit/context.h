// What is known at one point of the generated code: for each value, its type, and where it is.
//
// A value is in a *slot*. The slots from FUNCTION_SLOT on are those of the Lua stack, from the root frame's function up
// through any inlined frames. The ones before it have their memory in the activation.
//
//     | 2 temporaries | 24 memos | function | the root's registers ... | an inlined function | its registers ...
//
// Invariants:
//   - A slot whose tag is not known is in memory, and is clean.
//   - Slots that share a register hold the same value, and the same is known of them.
//   - Memory always holds some valid value, if not the latest: a tag is never written without its payload.
//   - Memory has the latest value of a register that a closure has captured. It may still count as dirty, in a version
//     that an earlier path started.
#ifndef TYCHO_VM_JIT_CONTEXT_H
#define TYCHO_VM_JIT_CONTEXT_H

#include "vm/jit/functions.h"

#include <string.h>

enum {
    TEMPORARY = 0, // these two last for one instruction
    SECOND_TEMPORARY = 1,
    FIRST_MEMO = 2,
    FUNCTION_SLOT = FIRST_MEMO + MAX_MEMOS,
    MAX_SLOTS = UINT8_MAX,
};

_Static_assert((int)FUNCTION_SLOT == (int)ACTIVATION_SLOTS, "the activation holds the slots that the stack does not");

#define TAG_UNKNOWN TAG_COUNT

// A slot's place is a Register, or one of these. Nil and the booleans are constants.
enum { PLACE_MEMORY = REGISTER_COUNT, PLACE_CONSTANT };

enum {
    SLOT_PAYLOAD_IS_DIRTY = 1, // memory does not have it yet
    SLOT_TAG_IS_DIRTY = 2,     // likewise; or, in the slot of an inlined function, the link
    SLOT_IS_DIRTY = SLOT_PAYLOAD_IS_DIRTY | SLOT_TAG_IS_DIRTY,
    SLOT_HAS_NO_METATABLE = 4,
    SLOT_IS_STABLE = 8, // a constant that is the same whenever the code gets here
};

typedef struct Slot {
    Tag tag;
    uint8_t place;
    uint8_t flags;
    Payload detail; // a constant; or else a table's shape or a closure's prototype, or 0
} Slot;

typedef enum ONE_BYTE_ENUM {
    AT_INSTRUCTION,
    AT_START,   // of a function that compiled code has called
    AT_RESULTS, // of the real call that is the frame: they are in the result registers
} Phase;

// How often the code has passed the header of the loop that it is in. A loop's first turn is compiled apart from the
// later ones, which can then rely on all that it has checked.
enum { TURN_NONE, TURN_FIRST, TURN_LATER };

typedef struct Position {
    JitFrame *frame;
    uint16_t offset;
    Phase phase;
    uint8_t loop; // of the root
    uint8_t turn;
    bool has_called : 1;     // in this turn
    bool has_begun_turn : 1; // at the header, and `turn` is that of the next
    bool is_untraced : 1;    // no tracer has a frame open
    uint8_t unused_bits : 5; // so that snapshots can be compared as bytes
    uint8_t open_end;        // of an open list; or 0 if `L->top` says
    uint8_t room;            // the stack is known to reach past this slot
} Position;

typedef struct Context {
    Position at;
    uint32_t top; // nothing is known of the slots from here on
    Slot slots[MAX_SLOTS];
} Context;

// A context, packed. Only slots of which something is known take room.
typedef struct Snapshot {
    Position at;
    uint16_t bytes;
    uint8_t entries[MAX_SLOTS * (4 + sizeof(Payload))]; // a saved one ends after `bytes`
} Snapshot;

static const Slot unknown_slot = {TAG_UNKNOWN, PLACE_MEMORY, 0, {0}};

static inline bool slot_is_in_register(const Slot *slot) {
    return slot->place < REGISTER_COUNT;
}

static inline bool tag_has_payload(Tag tag) {
    return tag > TAG_TRUE;
}

// The shape or the prototype that is known, or NULL.
static inline Object *slot_detail_object(const Slot *slot) {
    return slot->tag == TAG_TABLE || slot->tag == TAG_LUA_CLOSURE ? slot->detail.object : NULL;
}

static inline JitFrame *context_root(const Context *context) {
    JitFrame *frame = context->at.frame;
    while (frame->parent != NULL) frame = frame->parent;
    return frame;
}

// Outside a loop there are no memos.
static inline uint32_t context_bottom(const Context *context) {
    return context->at.loop != 0 ? FIRST_MEMO : FUNCTION_SLOT;
}

// The frame whose function is in that slot, or NULL.
const JitFrame *position_find_frame(const Position *at, uint32_t slot);

// Leaves out the temporaries, and the slots from `end` on. Returns the registers that the rest are in.
RegisterSet context_pack(const Context *context, uint32_t end, Snapshot *out);
void context_unpack(const Snapshot *snapshot, Context *out);

// An entry is a slot's index, tag, place and flags, and then its detail if it has one.
enum { ENTRY_BYTES = 4, ENTRY_HAS_DETAIL = 0x80 };

// Reads the entry at `*cursor`, which starts as 0, and moves on. Returns its slot, or 0 after the last.
ALWAYS_INLINE uint32_t snapshot_read(const Snapshot *snapshot, uint32_t *cursor, Slot *out) {
    if (*cursor == snapshot->bytes) return 0;
    const uint8_t *entry = snapshot->entries + *cursor;
    *out = (Slot){(Tag)entry[1], entry[2], (uint8_t)(entry[3] & ~ENTRY_HAS_DETAIL), {0}};
    *cursor += ENTRY_BYTES;
    if (entry[3] & ENTRY_HAS_DETAIL) {
        memcpy(&out->detail, entry + ENTRY_BYTES, sizeof out->detail);
        *cursor += sizeof out->detail;
    }
    return entry[0];
}

void context_copy(Context *to, const Context *from);

// Leaves a context in which nothing is known but the root's prototype.
void context_begin(Context *context, JitFunction *function, uint32_t offset, Phase phase);

static inline size_t snapshot_bytes(const Snapshot *snapshot) {
    return offsetof(Snapshot, entries) + snapshot->bytes;
}

#endif
