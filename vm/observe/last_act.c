// Finds out whether running a chunk is the watched script's last act, as it is for a launcher.
//
// When a chunk returns, its callers' code is read ahead. If they may have no work left, its locals are held, and the
// program is followed one instruction at a time. If it only passes results on until the script ends, they are still
// there to be counted. Anything else lets go of them before it runs, as does a full collection, so the program cannot
// tell.
//
// A chunk that ends in a tail call gives no notice when that returns. There, reading ahead must settle it alone.
//
// Thread: the VM thread.
#include "lauxlib.h"
#include "vm/bytecode/opcodes.h"
#include "vm/object/builtin.h"
#include "vm/object/frame.h"
#include "vm/object/requests.h"
#include "vm/object/table.h"
#include "vm/observe/observation_state.h"

enum { MAX_HELD_LOCALS = 512, MAX_STEPS = 128 };

// The first two only pass results on.
enum { EXIT, ASSERT, DOFILE, REQUIRE, PCALL, XPCALL };
static const char *const launcher_names[LAUNCHER_COUNT] = {"exit", "assert", "dofile", "require", "pcall", "xpcall"};

static bool is_launcher(const LastAct *act, const Value *function, int last) {
    if (!value_is_function(function) || function->tag == TAG_LUA_CLOSURE) return false;
    for (int index = 0; index <= last; index++) {
        if (value_c_function(function) == act->launchers[index]) return true;
    }
    return false;
}

static bool is_call(Opcode opcode) {
    return opcode >= OP_CALL && opcode <= OP_TAIL_CALL_OPEN;
}

static bool is_return(Opcode opcode) {
    return opcode >= OP_RETURN_NONE && opcode <= OP_RETURN_OPEN;
}

// Whether it only moves, stores, tests or returns values.
static bool does_no_work(Opcode opcode) {
    return opcode <= OP_SET_ITEM || (opcode >= OP_NEW_RECORD && opcode <= OP_SET_LIST) || opcode == OP_NOT ||
           (opcode >= OP_JUMP_FAR && opcode < OP_FOR_PREPARE) || opcode == OP_VARARG || is_return(opcode) ||
           opcode == OP_CLOSE;
}

// ---- Reading ahead ----

typedef struct Lookahead {
    const LastAct *act;
    uint32_t steps_left;
    bool will_follow; // the program, so what cannot be known yet may pass
} Lookahead;

// Whether some path from `pc` comes to a return or an exit with no work on the way. Registers below `known_end` have
// their values already.
static bool may_return_at_once(Lookahead *ahead, Value *base, const Value *known_end, const Instruction *pc) {
    for (; ahead->steps_left > 0; pc += instruction_length(*pc)) {
        ahead->steps_left--;
        Opcode opcode = instruction_opcode(*pc);
        if (is_return(opcode)) return true;
        if (is_call(opcode)) {
            if (ahead->will_follow) return true;
            const Value *callee = register_at(base, instruction_a(*pc));
            if (callee >= known_end || !is_launcher(ahead->act, callee, ASSERT)) return false;
            known_end = callee;
            continue;
        }
        int64_t distance;
        if (!does_no_work(opcode)) return false;
        if (!instruction_find_jump(pc, &distance)) continue;
        if (may_return_at_once(ahead, base, known_end, pc + distance)) return true;
        if (opcode == OP_JUMP || opcode == OP_JUMP_FAR || opcode == OP_LOAD_FALSE_JUMP) return false;
    }
    return false;
}

// Whether the watched script may end as soon as `frame` has. C code cannot be followed, so it must be a launcher's.
static bool callers_may_end(lua_State *L, Frame frame, bool will_follow) {
    Lookahead ahead = {&observation_of(L->vm)->last_act, MAX_STEPS, will_follow};
    while (link_kind(frame_origin(frame.base)->link) != LINK_WATCHED) {
        if (!frame_step_out(&frame)) return false;
        if (link_kind(frame_origin(frame.base)->link) == LINK_BOTTOM) return will_follow && L->resumer != NULL;
        bool ends = frame_is_lua(&frame) ? is_call(instruction_opcode(*frame.pc)) &&
                                               may_return_at_once(&ahead, frame.base, frame.limit, frame.pc + 1)
                                         : is_launcher(ahead.act, frame_function(&frame), XPCALL);
        if (!ends) return false;
    }
    return true;
}

bool last_act_is_likely(lua_State *L) {
    Frame frame = frame_top(L);
    frame_step_out(&frame); // of the callback's own
    return callers_may_end(L, frame, false);
}

// ---- After a return ----

// The table is made beforehand, so that holding locals allocates nothing. Returns NULL if a script has taken it away.
static Table *find_holder(const Vm *vm) {
    Value key = {.as.pointer = &observation_of(vm)->last_act, .tag = TAG_LIGHT_USERDATA};
    const Value *found = table_find(vm, vm->registry.as.table, &key);
    bool is_whole = found != NULL && found->tag == TAG_TABLE && found->as.table->array_capacity >= MAX_HELD_LOCALS;
    return is_whole ? found->as.table : NULL;
}

// The program is running, so there is no loop to wake.
static void ask_for_step(Observation *observation) {
    atomic_store(&observation->last_act.step.is_pending, true);
    vm_request(observation->vm, REQUEST_INTERRUPT);
}

static void hold_locals(lua_State *L) {
    Observation *observation = observation_of(L->vm);
    LastAct *act = &observation->last_act;
    Table *holder = callers_may_end(L, frame_top(L), true) ? find_holder(L->vm) : NULL;
    if (holder == NULL) return;
    for (const Value *local = L->base; local < L->base + instruction_c(*L->pc); local++) {
        if (!value_is_object(local) || act->held_count == MAX_HELD_LOCALS) continue;
        value_copy(&holder->array[act->held_count++], local);
        barrier_value(L->vm, &holder->header, local);
    }
    if (act->held_count > 0) ask_for_step(observation);
}

static void let_go(Vm *vm) {
    LastAct *act = &observation_of(vm)->last_act;
    Table *holder = act->held_count > 0 ? find_holder(vm) : NULL;
    for (uint32_t index = 0; holder != NULL && index < act->held_count; index++) value_set_nil(&holder->array[index]);
    act->held_count = act->step_count = 0;
}

// A Lua function is judged by its own instructions.
static bool may_go_on(const LastAct *act, const Frame *frame) {
    if (!frame_is_lua(frame)) return true;
    Opcode opcode = instruction_opcode(*frame->pc);
    if (!is_call(opcode)) return does_no_work(opcode);
    const Value *callee = register_at(frame->base, instruction_a(*frame->pc));
    return callee->tag == TAG_LUA_CLOSURE || is_launcher(act, callee, ASSERT);
}

static void step(Interrupt *interrupt, lua_State *L) {
    LastAct *act = &interrupt->observation->last_act;
    Frame frame = frame_top(L);
    frame_step_out(&frame); // of the interrupt's own
    bool is_in_finalizer = L->vm->heap.paused & PAUSED_BY_FINALIZER;
    if (is_in_finalizer || (act->step_count++ < MAX_STEPS && may_go_on(act, &frame))) {
        ask_for_step(interrupt->observation);
        return;
    }
    let_go(L->vm);
}

// ---- Starting ----

static int prepare(lua_State *L) {
    LastAct *act = &observation_of(L->vm)->last_act;
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    for (int index = 0; index < LAUNCHER_COUNT; index++) {
        lua_settop(L, 1);
        if (lua_getfield(L, 1, index == EXIT ? "os" : LUA_GNAME) != LUA_TTABLE) continue;
        lua_pushstring(L, launcher_names[index]);
        lua_rawget(L, -2);
        act->launchers[index] = lua_tocfunction(L, -1);
    }
    lua_createtable(L, MAX_HELD_LOCALS, 0);
    lua_rawsetp(L, LUA_REGISTRYINDEX, act);
    return 0;
}

void last_act_watch(lua_State *L) {
    Observation *observation = observation_of(L->vm);
    if (observation->last_act.step.run != NULL || !lua_checkstack(L, 1)) return;
    lua_pushcfunction(L, prepare);
    if (lua_pcall(L, 0, 0, 0) != LUA_OK) {
        lua_pop(L, 1);
        return;
    }
    observation->last_act.step.run = step;
    observe_add_interrupt(observation, &observation->last_act.step);
    L->vm->callbacks.on_chunk_return = hold_locals;
    L->vm->callbacks.on_full_collection = let_go;
}
