// Joining and starting versions. See versions.h.
#include "vm/jit/versions.h"

#include "vm/jit/exits.h"
#include "vm/jit/memos.h"
#include "vm/jit/recent.h"
#include "vm/jit/slots.h"
#include "vm/object/table.h"

#include <string.h>

enum {
    MAX_VERSIONS = 4,
    MAX_LATER_HEADERS = 3,
    MAX_JOIN_ATTEMPTS = 2,
    MAX_PEELED_WORDS = 400,
    CONTRADICTED = -1,
};

typedef struct Version {
    RecordOffset next;
    RecordOffset snapshot;
    CodeOffset code;
} Version;

static RecordOffset *list_here(const Compiler *c) {
    return &c->context.at.frame->versions[c->context.at.offset];
}

static const Snapshot *snapshot_of(const Compiler *c, const Version *version) {
    return space_record_at(c->jit, version->snapshot);
}

// Steps through the versions for the present phase and turn.
static const Version *next_version(const Compiler *c, const Version *version) {
    const Position *at = &c->context.at;
    for (RecordOffset next = version != NULL ? version->next : *list_here(c); next != 0; next = version->next) {
        version = space_record_at(c->jit, next);
        const Position *other = &snapshot_of(c, version)->at;
        if (other->phase == at->phase && other->turn == at->turn && other->loop == at->loop) return version;
    }
    return NULL;
}

void versions_add(Compiler *c, const Snapshot *snapshot, CodeOffset code) {
    Version *version = compiler_allocate(c, sizeof *version);
    RecordOffset *list = &snapshot->at.frame->versions[snapshot->at.offset];
    *version = (Version){*list, space_offset_of(c->jit, snapshot), code};
    *list = space_offset_of(c->jit, version);
    if (code == c->last_branch) c->last_branch = 0;
    if (code >= c->polled_code) c->polled_code = 0;
}

// ---- Comparing with a version, which is in `c->other` ----

static bool is_same_value(const Slot *left, const Slot *right) {
    return left->place == right->place && left->place != PLACE_MEMORY && left->detail.bits == right->detail.bits;
}

// Returns how many guards it would take to know of `own` what `wanted` says, or CONTRADICTED.
static int count_slot_guards(const Slot *own, const Slot *wanted, uint32_t slot) {
    if (own->tag != wanted->tag && (own->tag != TAG_UNKNOWN || slot < FUNCTION_SLOT)) return CONTRADICTED;
    int count = own->tag == TAG_UNKNOWN;
    if (wanted->place == PLACE_CONSTANT && tag_has_payload(wanted->tag)) {
        if (own->place == PLACE_CONSTANT) return own->detail.bits == wanted->detail.bits ? 0 : CONTRADICTED;
        return wanted->tag == TAG_BUILTIN ? count + 1 : CONTRADICTED;
    }
    if (slot_detail_object(wanted) != NULL && own->detail.bits != wanted->detail.bits) {
        if (own->detail.bits != 0) return CONTRADICTED;
        count++;
    }
    return count + ((wanted->flags & ~own->flags & SLOT_HAS_NO_METATABLE) != 0);
}

// Also counts, in `out_facts`, how much the version knows.
static int count_guards(const Compiler *c, uint32_t *out_facts) {
    const Context *own = &c->context, *wanted = &c->other;
    if (wanted->at.open_end != 0 && wanted->at.open_end != own->at.open_end) return CONTRADICTED;
    if (wanted->at.open_end == 0 && own->at.open_end != 0 && wanted->top > live_end_at(c, own->at.offset))
        return CONTRADICTED;
    if (wanted->at.is_untraced && !own->at.is_untraced) return CONTRADICTED;
    int count = wanted->at.room > own->at.room;
    const Slot *sharers[REGISTER_COUNT] = {0};
    *out_facts = wanted->at.is_untraced;
    for (uint32_t slot = context_bottom(wanted); slot < wanted->top; slot++) {
        const Slot *mine = &own->slots[slot], *theirs = &wanted->slots[slot];
        if (theirs->tag == TAG_UNKNOWN) continue;
        int more = count_slot_guards(mine, theirs, slot);
        if (more == CONTRADICTED) return CONTRADICTED;
        count += more;
        *out_facts += 1 + (theirs->detail.bits != 0);
        if (!slot_is_in_register(theirs)) continue;
        if (sharers[theirs->place] != NULL && !is_same_value(sharers[theirs->place], mine)) return CONTRADICTED;
        sharers[theirs->place] = mine;
    }
    return count;
}

static bool hints_agree(Compiler *c) {
    for (uint32_t slot = FIRST_MEMO; slot < c->other.top; slot++) {
        const Slot *wanted = &c->other.slots[slot];
        if (wanted->tag == TAG_UNKNOWN || count_slot_guards(slot_at(c, slot), wanted, slot) == 0) continue;
        Value hint = slot_peek(c, slot);
        if (hint.tag != wanted->tag) return false;
        const void *detail = hint.tag == TAG_TABLE         ? (const void *)hint.as.table->shape
                             : hint.tag == TAG_LUA_CLOSURE ? (const void *)hint.as.lua_closure->prototype
                                                           : hint.as.pointer;
        if (wanted->detail.bits != 0 && wanted->detail.pointer != detail) return false;
        if ((wanted->flags & SLOT_HAS_NO_METATABLE) && hint.as.table->metatable != NULL) return false;
    }
    return true;
}

static void guard_the_rest(Compiler *c) {
    for (uint32_t slot = FIRST_MEMO; slot < c->other.top; slot++) {
        const Slot *wanted = &c->other.slots[slot];
        if (wanted->tag == TAG_UNKNOWN) continue;
        c->pinned = 0;
        slot_guard_tag(c, slot);
        if (wanted->flags & SLOT_HAS_NO_METATABLE) slot_guard_no_metatable(c, slot);
        if (wanted->detail.bits == 0) continue;
        if (wanted->tag == TAG_TABLE) slot_guard_shape(c, slot);
        if (wanted->tag == TAG_LUA_CLOSURE) slot_guard_prototype(c, slot);
        if (wanted->tag == TAG_BUILTIN) slot_guard_builtin(c, slot);
    }
    guard_room(c, c->other.at.room);
}

// ---- Moving the values to where the version has them ----

// `sources` has the register that each is to be filled from, or NO_REGISTER. A cycle is broken through a scratch one.
static void shuffle_registers(Compiler *c, Register sources[REGISTER_COUNT]) {
    for (;;) {
        RegisterSet waiting = 0, read = 0;
        for (Register to = 0; to < (Register)REGISTER_COUNT; to++) {
            if (sources[to] == NO_REGISTER || sources[to] == to) continue;
            waiting |= 1U << to;
            read |= 1U << sources[to];
        }
        if (waiting == 0) return;
        Register to = (Register)__builtin_ctz((waiting & ~read) != 0 ? waiting & ~read : waiting);
        if (read >> to & 1) {
            Register scratch = register_is_float(to) ? FLOAT_SCRATCH : SCRATCH;
            emit_move(&c->as, scratch, in_register(to));
            for (Register other = 0; other < (Register)REGISTER_COUNT; other++) {
                if (sources[other] == to) sources[other] = scratch;
            }
        }
        emit_move(&c->as, to, in_register(sources[to]));
        sources[to] = NO_REGISTER;
    }
}

static void move_values(Compiler *c) {
    const Context *wanted = &c->other;
    if (wanted->at.open_end == 0) store_open_end(c);
    Register sources[REGISTER_COUNT];
    memset(sources, NO_REGISTER, sizeof sources);
    for (uint32_t slot = context_bottom(wanted); slot < c->context.top; slot++) {
        const Slot *mine = slot_at(c, slot), *theirs = &wanted->slots[slot];
        if (slot < FUNCTION_SLOT && theirs->tag == TAG_UNKNOWN) continue;
        if (mine->flags & ~theirs->flags & SLOT_IS_DIRTY) slot_write_back(c, slot);
        if (slot_is_in_register(mine) && slot_is_in_register(theirs)) sources[theirs->place] = mine->place;
    }
    RegisterSet filled = 0;
    for (Register to = 0; to < (Register)REGISTER_COUNT; to++)
        filled |= (RegisterSet)(sources[to] != NO_REGISTER) << to;
    shuffle_registers(c, sources);
    for (uint32_t slot = context_bottom(wanted); slot < wanted->top; slot++) {
        const Slot *theirs = &wanted->slots[slot];
        if (!slot_is_in_register(theirs) || filled >> theirs->place & 1) continue;
        emit_move(&c->as, theirs->place, slot_operand(c, slot));
        filled |= 1U << theirs->place;
    }
}

// Of those that need no guard, finds the one that knows most, and leaves it in `c->other`.
static const Version *find_implied(Compiler *c, uint32_t *out_count) {
    const Version *best = NULL;
    uint32_t best_facts = 0, facts = 0;
    *out_count = 0;
    for (const Version *version = next_version(c, NULL); version != NULL; version = next_version(c, version)) {
        ++*out_count;
        context_unpack(snapshot_of(c, version), &c->other);
        if (count_guards(c, &facts) != 0 || (best != NULL && facts <= best_facts)) continue;
        best = version;
        best_facts = facts;
    }
    if (best != NULL) context_unpack(snapshot_of(c, best), &c->other);
    return best;
}

static const Version *find_by_guarding(Compiler *c) {
    uint32_t facts;
    for (const Version *version = next_version(c, NULL); version != NULL; version = next_version(c, version)) {
        context_unpack(snapshot_of(c, version), &c->other);
        if (count_guards(c, &facts) == CONTRADICTED || !hints_agree(c)) continue;
        // Guarding may load a value into a register, and so evict one of two slots that the version has share one.
        guard_the_rest(c);
        return count_guards(c, &facts) == 0 ? version : NULL;
    }
    return NULL;
}

CodeOffset versions_try_enter(Compiler *c) {
    uint32_t count;
    const Version *version = c->context.at.frame->versions != NULL ? find_implied(c, &count) : NULL;
    if (version == NULL) return 0;
    move_values(c);
    return version->code;
}

// ---- Starting a version ----

// Forgets what another path is unlikely to share, or the code after this has no use for.
static void keep_what_may_be_shared(Compiler *c) {
    const Position *at = &c->context.at;
    uint32_t first = slot_of_register(c, 0), needed = present_function(c)->words[at->offset].needed;
    for (uint32_t slot = first; slot < c->context.top && slot < first + NEEDED_BITS; slot++) {
        // A numeric loop's variable shares its register with the counter, and need never be written.
        const Slot *known = slot_at(c, slot);
        bool is_counter = slot_is_in_register(known) && slot >= first + 3 && known[-3].place == known->place;
        if (!(needed >> (slot - first) & 1) && !is_counter) slot_spill(c, slot, true);
    }
    const Version *earlier = next_version(c, NULL);
    if (earlier != NULL) context_unpack(snapshot_of(c, earlier), &c->other);
    for (uint32_t slot = FIRST_MEMO; slot < c->context.top; slot++) {
        const Slot *known = slot_at(c, slot);
        if (slot < FUNCTION_SLOT && earlier != NULL && c->other.slots[slot].tag == TAG_UNKNOWN) {
            slot_spill(c, slot, true);
            memos_forget_children(c, slot);
        }
        bool is_lasting = known->tag == TAG_BUILTIN || known->tag == TAG_INTERNAL || (known->flags & SLOT_IS_STABLE);
        c->pinned = 0;
        if (tag_has_payload(known->tag) && !is_lasting) slot_materialize(c, slot);
    }
}

static void keep_nothing(Compiler *c) {
    Position *at = &c->context.at;
    store_open_end(c);
    if (at->open_end != 0) c->has_live_registers = false; // `L->top` is stale until that store has run
    at->open_end = at->room = 0;
    at->is_untraced = false;
    for (uint32_t slot = FIRST_MEMO; slot < c->context.top; slot++)
        slot_spill(c, slot, position_find_frame(at, slot) == NULL);
    c->live_end = live_end_at(c, at->offset);
    slots_forget_from(c, c->live_end);
}

static void start_version(Compiler *c) {
    // These are the caller's, which may be freed first.
    for (uint32_t slot = FUNCTION_SLOT; slot < c->context.top && c->context.at.phase == AT_START; slot++) {
        if (slot_detail_object(slot_at(c, slot)) != NULL) function_keep(c, slot_detail_object(slot_at(c, slot)));
    }
    c->pinned = 0;
    exits_begin_instruction(c, true);
    exits_add_version(c);
}

// ---- Joining ----

static bool join_or_start(Compiler *c, bool is_label) {
    uint32_t count;
    const Version *version = find_implied(c, &count);
    if (version == NULL && count > 0 && c->attempt < MAX_JOIN_ATTEMPTS) version = find_by_guarding(c);
    if (version != NULL) {
        move_values(c);
        exits_end_with_jump(c, version->code);
        return true;
    }
    if (count >= MAX_VERSIONS) {
        keep_nothing(c);
    } else if (is_label) {
        keep_what_may_be_shared(c);
    }
    // A version is of use to the paths whose guards fail. The first of those can leave one for the rest.
    if (is_label) c->has_left_path = false;
    c->may_add_version = is_label || count > 0 || c->has_left_path || recent_is_empty(c);
    if (c->may_add_version) recent_forget_all(c);
    if (is_label || count >= MAX_VERSIONS) start_version(c);
    return false;
}

static void follow_loops(Compiler *c, WordFacts facts) {
    Position *at = &c->context.at;
    if (facts.loop == at->loop) return;
    memos_forget_all(c);
    at->loop = facts.loop;
    at->turn = TURN_NONE;
    exits_begin_instruction(c, false);
}

// A turn that has made a real call has forgotten most of what it checked, so the next would gain little from it.
static void begin_turn(Compiler *c) {
    Position *at = &c->context.at;
    const LoopFacts *loop = &memos_find_loop(c)->facts;
    bool is_worth_peeling = !at->has_called && loop->end - loop->header <= MAX_PEELED_WORDS;
    at->turn = at->turn != TURN_NONE && is_worth_peeling ? TURN_LATER : TURN_FIRST;
    at->has_called = false;
    uint32_t count;
    if (at->turn == TURN_LATER && find_implied(c, &count) == NULL && count >= MAX_LATER_HEADERS) at->turn = TURN_FIRST;
    if (at->turn == TURN_FIRST) memos_forget_all(c);
}

bool versions_join(Compiler *c) {
    Position *at = &c->context.at;
    if (at->phase == AT_START) {
        if (join_or_start(c, true)) return true;
        at->phase = AT_INSTRUCTION;
        c->attempt = 0;
        exits_begin_instruction(c, false);
    }
    WordFacts facts = present_function(c)->words[at->offset];
    if (at->frame->parent == NULL) follow_loops(c, facts);
    // Joining would write out locals that are about to die, which takes more code than the return.
    Opcode opcode = instruction_opcode(c->word);
    c->may_add_version = false;
    if (opcode == OP_RETURN_NONE || opcode == OP_RETURN_ONE) return false;
    bool is_header = facts.flags & WORD_IS_HEADER;
    // A guard or a deferral below comes back here, with the turn already begun.
    if (is_header && at->loop != 0 && !at->has_begun_turn) {
        begin_turn(c);
        at->has_begun_turn = true;
        exits_begin_instruction(c, false);
    }
    if (join_or_start(c, facts.flags & WORD_IS_LABEL)) return true;
    at->has_begun_turn = false;
    // Every turn polls. While lines are polled, each path has done so before it came here.
    if (is_header && !(c->jit->mode & MODE_POLLS_LINES)) exits_poll(c);
    return false;
}
