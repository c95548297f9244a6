// The loop over instructions. See compiler.h.
#include "vm/jit/compiler.h"

#include "vm/jit/exits.h"
#include "vm/jit/recent.h"
#include "vm/jit/slots.h"
#include "vm/jit/versions.h"

#include <string.h>

// With the bound on an analysis, this bounds the pause.
enum { MAX_SESSION_INSTRUCTIONS = 128 };

static NO_RETURN NEVER_INLINE void stop(Compiler *c, bool is_out_of_memory) {
    c->is_out_of_memory = is_out_of_memory;
    __builtin_longjmp(c->stop, 1);
}

void compiler_initialize(Compiler *c, Vm *vm, Jit *jit) {
    c->vm = vm;
    c->jit = jit;
    for (uint32_t index = 0; index < MAX_SLOTS; index++)
        c->context.slots[index] = c->other.slots[index] = c->caller.slots[index] = unknown_slot;
}

void *compiler_allocate(Compiler *c, size_t bytes) {
    bool is_refused = c->vm->jit_failing_allocation != 0 && --c->vm->jit_failing_allocation == 0;
    void *record = is_refused ? NULL : space_allocate(c->jit, bytes);
    if (record == NULL) stop(c, true);
    return record;
}

void compiler_defer(Compiler *c) {
    stop(c, false);
}

void compiler_begin_cold(Compiler *c) {
    CodeOffset held = c->as.at;
    c->as.at = c->other_end;
    c->other_end = held;
}

void compiler_end_cold(Compiler *c) {
    compiler_begin_cold(c);
}

Operand compiler_literal(Compiler *c, uint64_t bits) {
    uint64_t *literal = compiler_allocate(c, sizeof bits);
    *literal = bits;
    return near_code(&c->as, literal);
}

// Decodes the instruction, and forgets the slots that no longer matter.
static void read_instruction(Compiler *c) {
    Position *at = &c->context.at;
    c->pinned = 0;
    c->context.slots[TEMPORARY] = c->context.slots[SECOND_TEMPORARY] = unknown_slot;
    if (at->phase == AT_RESULTS) {
        c->live_end = at->frame->slot;
        return;
    }
    c->pc = present_pc(c);
    c->word = *c->pc;
    if (!instruction_takes_open_list(c->word)) at->open_end = 0;
    c->live_end = live_end_at(c, at->offset);
    if (at->open_end > c->live_end) c->live_end = at->open_end;
    slots_forget_from(c, c->live_end);
}

static bool is_short_of_room(const Compiler *c) {
    return c->as.at > c->jit->hot_limit - SPARE_CODE_BYTES || c->other_end > c->jit->cold_limit - SPARE_CODE_BYTES;
}

static void compile_path(Compiler *c, bool joins) {
    for (uint32_t count = 0; !c->has_ended; count++, joins = true) {
        read_instruction(c);
        c->is_joining = true;
        exits_begin_instruction(c, false);
        bool is_at_results = c->context.at.phase == AT_RESULTS;
        if (joins && !is_at_results) {
            if (count >= MAX_SESSION_INSTRUCTIONS || is_short_of_room(c)) compiler_defer(c);
            exits_poll_line(c);
            if (versions_join(c)) return;
        }
        if (joins) c->attempt = 0;
        c->is_joining = false;
        exits_begin_form(c, joins && !is_at_results && c->may_add_version);
        if (!is_at_results) c->unpolled = (Unpolled){NULL, c->context.at.offset};
        (is_at_results ? c->compile_results : c->compile_instruction)(c);
        c->is_counted = false;
        c->attempt = 0;
        c->has_live_registers = false;
    }
}

void compiler_begin_session(Compiler *c, uint32_t attempt, bool is_counted, Unpolled unpolled) {
    c->attempt = attempt;
    c->has_left_path = attempt > 0;
    recent_forget_all(c);
    c->is_counted = is_counted;
    c->unpolled = unpolled;
    c->saved_start = NULL;
}

bool compiler_run(Compiler *c, bool joins) {
    Jit *jit = c->jit;
    c->as = (Assembler){jit->memory.writable, jit->memory.code, jit->hot_end};
    c->other_end = jit->cold_end;
    c->session_start = jit->hot_end;
    c->has_ended = false;
    c->slow_result = NO_REGISTER;
    c->has_live_registers = true;
    c->last_branch = c->only_target = c->polled_code = 0;
    memset(c->last_uses, 0, sizeof c->last_uses);
    c->clock = 0;
    if (__builtin_setjmp(c->stop) == 0) {
        compile_path(c, joins);
    } else if (c->is_out_of_memory) {
        return false;
    } else {
        exits_defer(c);
    }
    space_set_ends(c->jit, c->as.at, c->other_end);
    return true;
}

bool compiler_protect(Compiler *c, void (*task)(Compiler *c, Prototype *prototype), Prototype *prototype) {
    if (__builtin_setjmp(c->stop) != 0) return false;
    task(c, prototype);
    return true;
}
