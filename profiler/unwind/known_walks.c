// See known_walks.h.
#include "profiler/unwind/known_walks.h"

#include "base/hash.h"

#include <stdatomic.h>
#include <string.h>

// The keys of a set fill one line of the cache. Longer walks are not remembered.
enum { SET_BITS = 5, WAYS = 8, WALK_COUNT = WAYS << SET_BITS, MAX_WORDS = 96, MAX_FRAMES = 64 };

typedef struct StackWord {
    uintptr_t address;
    uintptr_t value;
} StackWord;

struct KnownWalk {
    atomic_bool is_taken; // the rest is for the thread that has set this
    bool is_repeatable;
    bool needs_frame_pointer; // as it was at the start
    uint32_t word_count;
    uint32_t frame_count;
    uint64_t era;
    uintptr_t stack_pointer;
    uintptr_t frame_pointer;
    uintptr_t cut_stack_pointer;
    StackWord saved_frame_pointer; // during the walk: where its present value came from, if not from the start
    StackWord words[MAX_WORDS];
    MachineFrame frames[MAX_FRAMES];
};

static KnownWalk walks[WALK_COUNT];
static _Alignas(64) _Atomic uintptr_t keys[WALK_COUNT]; // each walk's stack pointer, to find it by
static _Atomic uint64_t era;

void known_walks_forget(void) {
    era++;
}

static size_t find_set(uintptr_t stack_pointer) {
    return (size_t)(stack_pointer * HASH_MULTIPLIER >> (64 - SET_BITS)) * WAYS;
}

static bool take(KnownWalk *walk) {
    return !atomic_exchange_explicit(&walk->is_taken, true, memory_order_acquire);
}

static void put_back(KnownWalk *walk) {
    atomic_store_explicit(&walk->is_taken, false, memory_order_release);
}

// The word belongs to no variable, so a sanitizer has no say.
__attribute__((no_sanitize("address", "thread"))) static uintptr_t read_word(uintptr_t address) {
    return *(const volatile uintptr_t *)address;
}

// ---- Repeating ----

static bool is_still_right(const KnownWalk *walk, const Registers *first) {
    if (!walk->is_repeatable || walk->era != era || walk->stack_pointer != first->values[REGISTER_STACK]) return false;
    if (walk->needs_frame_pointer && walk->frame_pointer != first->values[REGISTER_FRAME]) return false;
    for (const StackWord *word = walk->words; word < walk->words + walk->word_count; word++) {
        if (read_word(word->address) != word->value) return false;
    }
    return true;
}

bool known_walks_repeat(const Registers *first, MachineStack *out) {
    uintptr_t stack_pointer = first->values[REGISTER_STACK];
    for (size_t set = find_set(stack_pointer), index = set; index < set + WAYS; index++) {
        KnownWalk *walk = &walks[index];
        if (atomic_load_explicit(&keys[index], memory_order_relaxed) != stack_pointer || !take(walk)) continue;
        bool is_right = is_still_right(walk, first);
        if (is_right) {
            out->count = walk->frame_count;
            out->is_cut = false;
            out->cut_stack_pointer = walk->cut_stack_pointer;
            memcpy(out->frames, walk->frames, walk->frame_count * sizeof *walk->frames);
        }
        put_back(walk);
        if (is_right) return true;
    }
    return false;
}

// ---- Recording ----

KnownWalk *known_walks_begin(const Registers *first) {
    static atomic_uint turns[1 << SET_BITS];
    size_t set = find_set(first->values[REGISTER_STACK]);
    KnownWalk *walk = &walks[set + atomic_fetch_add_explicit(&turns[set / WAYS], 1, memory_order_relaxed) % WAYS];
    if (!take(walk)) return NULL;
    walk->is_repeatable = true;
    walk->needs_frame_pointer = false;
    walk->word_count = 0;
    walk->era = era;
    walk->stack_pointer = first->values[REGISTER_STACK];
    walk->frame_pointer = first->values[REGISTER_FRAME];
    walk->saved_frame_pointer = (StackWord){0};
    return walk;
}

static void add_word(KnownWalk *walk, StackWord word) {
    if (walk->word_count == MAX_WORDS) walk->is_repeatable = false;
    if (walk->is_repeatable) walk->words[walk->word_count++] = word;
}

// Compilers give a frame's address by the stack or the frame pointer, and save registers at offsets from it. A walk
// that meets any other rule for these is not remembered.
void known_walk_add_step(KnownWalk *walk, const Row *row, const Registers *caller) {
    Rule base = row->frame_address;
    if (row->is_signal_frame || base.kind != RULE_REGISTER ||
        (base.source != REGISTER_STACK && base.source != REGISTER_FRAME)) {
        walk->is_repeatable = false;
    } else if (base.source == REGISTER_FRAME && walk->saved_frame_pointer.address == 0) {
        walk->needs_frame_pointer = true;
    } else if (base.source == REGISTER_FRAME) {
        add_word(walk, walk->saved_frame_pointer);
    }
    for (const Rule *rule = row->rules; rule < row->rules + row->rule_count; rule++) {
        bool is_return = rule->target == row->return_register;
        if (!is_return && rule->target != REGISTER_FRAME && rule->target != REGISTER_STACK) continue;
        StackWord word = {caller->values[REGISTER_STACK] + (uintptr_t)(intptr_t)rule->operand,
                          caller->values[rule->target]};
        bool is_plain = rule->kind == RULE_AT_OFFSET && rule->target != REGISTER_STACK &&
                        (caller->known >> rule->target & 1) != 0 && word.address % sizeof word.value == 0;
        if (!is_plain) {
            walk->is_repeatable = false;
        } else if (is_return) {
            add_word(walk, word);
        } else {
            walk->saved_frame_pointer = word;
        }
    }
}

void known_walk_end(KnownWalk *walk, const MachineStack *result) {
    if (result->is_cut || result->count > MAX_FRAMES) walk->is_repeatable = false;
    if (walk->is_repeatable) {
        walk->frame_count = result->count;
        walk->cut_stack_pointer = result->cut_stack_pointer;
        memcpy(walk->frames, result->frames, result->count * sizeof *result->frames);
    }
    atomic_store_explicit(&keys[walk - walks], walk->is_repeatable ? walk->stack_pointer : 0, memory_order_relaxed);
    put_back(walk);
}
