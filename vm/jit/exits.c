// Emitting guards, polls and exits. See exits.h.
#include "vm/jit/exits.h"

#include "vm/jit/slots.h"
#include "vm/jit/versions.h"

#include <string.h>

static const Snapshot *save(Compiler *c, const Snapshot *snapshot) {
    return memcpy(compiler_allocate(c, snapshot_bytes(snapshot)), snapshot, snapshot_bytes(snapshot));
}

static const Snapshot *save_start(Compiler *c) {
    if (c->saved_start == NULL) c->saved_start = save(c, &c->start);
    return c->saved_start;
}

void exits_begin_instruction(Compiler *c, bool may_add_version) {
    c->exit = c->check_exit = NULL;
    c->snapshot = NULL;
    c->snapshot_registers = context_pack(&c->context, c->live_end, &c->start);
    c->is_start_valid = true;
    c->may_add_version = may_add_version;
    c->start_code = c->as.at;
    // A session's first instruction has the snapshot that its exit had.
    const Snapshot *saved = c->saved_start, *start = &c->start;
    if (saved != NULL && (saved->bytes != start->bytes || memcmp(saved, start, snapshot_bytes(start)) != 0))
        c->saved_start = NULL;
}

// Joining has most often changed nothing since the context was noted.
void exits_begin_form(Compiler *c, bool may_add_version) {
    if (c->as.at != c->start_code || c->start.at.has_begun_turn) exits_begin_instruction(c, may_add_version);
    c->may_add_version = may_add_version;
}

void exits_note_changed_registers(Compiler *c, RegisterSet registers) {
    if ((registers & c->snapshot_registers) == 0) return;
    c->exit = c->check_exit = NULL;
    c->snapshot = NULL;
    c->snapshot_registers = 0;
    c->is_start_valid = false;
}

void exits_add_version(Compiler *c) {
    if (c->may_add_version) versions_add(c, save_start(c), c->start_code);
    c->may_add_version = false;
}

static const Snapshot *take_snapshot(Compiler *c) {
    exits_add_version(c);
    if (c->snapshot != NULL) return c->snapshot;
    if (c->is_start_valid) return c->snapshot = save_start(c);
    c->snapshot_registers = context_pack(&c->context, c->live_end, &c->packed);
    return c->snapshot = save(c, &c->packed);
}

static Exit *add_exit(Compiler *c, const Snapshot *snapshot, ExitKind kind, uint32_t attempt) {
    Exit *exit = compiler_allocate(c, sizeof *exit);
    *exit = (Exit){space_offset_of(c->jit, snapshot), kind, (uint8_t)attempt, c->is_counted && kind != EXIT_JOIN,
                   .unpolled_offset = c->unpolled.offset};
    if (c->unpolled.leaf != NULL) {
        const Builtin **leaf = compiler_allocate(c, sizeof(const Builtin *));
        *leaf = c->unpolled.leaf;
        exit->unpolled_leaf = space_offset_of(c->jit, leaf);
    }
    compiler_begin_cold(c);
    exit->code = c->as.at;
    jump_set_target(&c->as, emit_call(&c->as), c->jit->routines[ROUTINE_EXIT]);
    emit_four_bytes(&c->as, space_offset_of(c->jit, exit));
    compiler_end_cold(c);
    return exit;
}

static void add_jump(Compiler *c, Exit *exit, Jump jump) {
    jump_set_target(&c->as, jump, exit->code);
    for (uint32_t index = 0; index < MAX_EXIT_JUMPS; index++) {
        if (exit->jumps[index] != 0) continue;
        exit->jumps[index] = jump;
        return;
    }
}

void guard(Compiler *c, Test test) {
    if (c->exit == NULL)
        c->exit = add_exit(c, take_snapshot(c), c->is_joining ? EXIT_JOIN : EXIT_RETRY, c->attempt + 1);
    add_jump(c, c->exit, emit_jump_if(&c->as, opposite(test)));
}

void guard_or_give_up(Compiler *c, Test test, uint32_t attempt) {
    Exit *exit = add_exit(c, take_snapshot(c), EXIT_RETRY, attempt > c->attempt ? attempt : c->attempt + 1);
    add_jump(c, exit, emit_jump_if(&c->as, opposite(test)));
}

void guard_this_time(Compiler *c, Test test) {
    if (c->check_exit == NULL) c->check_exit = add_exit(c, take_snapshot(c), EXIT_INTERPRET, 0);
    add_jump(c, c->check_exit, emit_jump_if(&c->as, opposite(test)));
}

void guard_room(Compiler *c, uint32_t slot) {
    if (slot <= c->context.at.room) return;
    emit_move(&c->as, SECOND_SCRATCH, FIELD(VM, Vm, running));
    emit_address(&c->as, SCRATCH, slot_memory(slot));
    guard_this_time(c, words_are(in_register(SCRATCH), BELOW, FIELD(SECOND_SCRATCH, lua_State, stack_limit)));
    c->context.at.room = (uint8_t)slot;
}

void store_open_end(Compiler *c) {
    if (c->context.at.open_end == 0) return;
    emit_move(&c->as, SECOND_SCRATCH, FIELD(VM, Vm, running));
    emit_address(&c->as, SCRATCH, slot_memory(c->context.at.open_end));
    emit_store(&c->as, FIELD(SECOND_SCRATCH, lua_State, top), in_register(SCRATCH), WORD);
}

void exit_to(Compiler *c, Jump jump, uint32_t offset) {
    context_pack(&c->context, live_end_at(c, offset), &c->packed);
    c->packed.at.offset = (uint16_t)offset;
    c->last_branch = jump;
    c->last_branch_exit = add_exit(c, save(c, &c->packed), EXIT_JOIN, 0);
    add_jump(c, c->last_branch_exit, jump);
}

void exit_to_here(Compiler *c, Jump jump, bool is_plain_jump) {
    context_pack(&c->context, MAX_SLOTS, &c->packed);
    Exit *exit = add_exit(c, save(c, &c->packed), EXIT_JOIN, 0);
    exit->ends_in_jump = is_plain_jump;
    add_jump(c, exit, jump);
}

void exits_end_here(Compiler *c) {
    slots_forget_from(c, live_end_at(c, c->context.at.offset));
    exit_to_here(c, emit_plain_jump(&c->as), true);
    c->has_ended = true;
}

// A branch over a jump becomes one branch, which is what a loop ends with.
void exits_end_with_jump(Compiler *c, CodeOffset target) {
    c->has_ended = true;
    if (c->as.at == c->session_start) c->only_target = target;
    if (c->last_branch != c->as.at) {
        jump_set_target(&c->as, emit_plain_jump(&c->as), target);
        return;
    }
    jump_invert(&c->as, c->last_branch);
    jump_set_target(&c->as, c->last_branch, target);
    c->last_branch_exit->jumps[0] = 0;
    c->last_branch_exit->ends_in_jump = true;
    add_jump(c, c->last_branch_exit, emit_plain_jump(&c->as));
}

// The context is packed again, since the instruction may have learned something.
void exits_defer(Compiler *c) {
    if (c->as.at != c->start_code) {
        c->is_start_valid = false;
        c->snapshot = NULL;
    }
    Exit *exit = add_exit(c, take_snapshot(c), c->is_joining ? EXIT_JOIN : EXIT_RETRY, c->attempt);
    exit->ends_in_jump = true;
    add_jump(c, exit, emit_plain_jump(&c->as));
}

// ---- Polls ----

Test no_request(const Compiler *c) {
    _Static_assert(REQUEST_TRACE <= INT8_MAX, "the requests are in one byte");
    if (c->jit->mode & MODE_TRACES)
        return (Test){FIELD(VM, Vm, requests), SHARES_NO_BITS, immediate(UINT8_MAX & ~REQUEST_TRACE), BYTE};
    return (Test){FIELD(VM, Vm, requests), EQUAL, immediate(0), FOUR_BYTES};
}

// The processor runs far ahead of slow arithmetic, so a plain poll has passed long before its line is done, and the
// time goes to some other line. Waiting for the result cures that, but would slow numeric loops by a fifth. So the poll
// waits only while a sample is near. Returns its jump.
static Jump emit_waiting_poll(Compiler *c, const Exit *exit) {
    _Static_assert(offsetof(Vm, is_sample_near) == offsetof(Vm, requests) + FOUR_BYTES, "one word has both");
    Assembler *as = &c->as;
    Test is_wanted = words_are(FIELD(VM, Vm, requests), NOT_EQUAL, immediate(0));
    if (c->jit->mode & MODE_TRACES)
        is_wanted = words_are(is_wanted.left, SHARES_BITS, immediate(~(int64_t)REQUEST_TRACE));
    Jump is_near = emit_jump_if(as, is_wanted);
    compiler_begin_cold(c);
    jump_land_here(as, is_near);
    emit_wait_for(as, c->slow_result);
    jump_set_target(as, emit_jump_if(as, no_request(c)), is_near);
    jump_set_target(as, emit_plain_jump(as), exit->code);
    compiler_end_cold(c);
    return is_near;
}

void exits_poll(Compiler *c) {
    Exit *exit = add_exit(c, take_snapshot(c), EXIT_POLL, 0);
    if (c->jit->mode & MODE_POLLS_LINES && c->slow_result != NO_REGISTER) {
        exit->jumps[0] = emit_waiting_poll(c, exit);
    } else {
        add_jump(c, exit, emit_jump_if(&c->as, opposite(no_request(c))));
    }
    c->slow_result = NO_REGISTER;
    c->unpolled = (Unpolled){NULL, NO_OFFSET};
    c->polled_code = c->as.at;
}

// A few quick machine instructions take no longer than a poll, so they go with whatever follows.
static bool has_just_polled(const Compiler *c) {
    enum { FEW_BYTES = 20 };
    return c->polled_code != 0 && c->as.at - c->polled_code <= FEW_BYTES && c->unpolled.leaf == NULL;
}

void exits_poll_for_sample(Compiler *c) {
    if (c->jit->mode & MODE_POLLS_LINES && !has_just_polled(c)) exits_poll(c);
}

static bool ends_line(const Compiler *c) {
    uint32_t last = c->unpolled.offset, offset = c->context.at.offset;
    if (present_function(c)->words[offset].flags & WORD_IS_HEADER) return true;
    if (last == NO_OFFSET) return false;
    // This spares the poll between a loop's step and its header.
    Opcode opcode = instruction_opcode(c->word);
    if (opcode == OP_FOR_UP || opcode == OP_FOR_STEP || c->unpolled.leaf != NULL) return true;
    return prototype_find_line(present_prototype(c), last) != prototype_find_line(present_prototype(c), offset);
}

void exits_poll_line(Compiler *c) {
    if (!(c->jit->mode & MODE_POLLS_LINES) || has_just_polled(c) || !ends_line(c)) return;
    exits_poll(c);
    exits_begin_instruction(c, false);
}
