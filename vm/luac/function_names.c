// Names functions after where they are stored or passed, as the compiler does. Only profiles and listings show these.
//
// It reads the code in order and ignores jumps, which is right within a statement. A stripped chunk still has its keys.
#include "vm/compiler/function_names.h"

#include "vm/luac/function.h"

#include <string.h>

// What is known of the value in a register.
typedef struct Origin {
    const LuacInstruction *writer; // or NULL
    String *name;                  // of the variable or field that it came from, or of the function that returned it
    const String *text;            // if it is a string constant; or the first such argument of the call
    const LocalInfo *local;        // the latest to have had the register
} Origin;

typedef struct Namer {
    LuacFunction *function;
    const LuacInstruction *instruction; // the present one
    Origin origins[MAX_REGISTERS + 1];
} Namer;

static bool is_made_by(const Origin *origin, LuacOpcode opcode) {
    return origin->writer != NULL && luac_opcode(origin->writer->word) == opcode;
}

static Prototype *child_of(const Namer *namer, const LuacInstruction *closure) {
    return namer->function->prototype->children[luac_bx(closure->word)];
}

// Returns the function in a register, if it has no name yet; or NULL.
static Prototype *find_unnamed(const Namer *namer, uint32_t index) {
    const Origin *origin = &namer->origins[index];
    Prototype *child = is_made_by(origin, LUAC_CLOSURE) ? child_of(namer, origin->writer) : NULL;
    return child != NULL && child->name == NULL && child->first_line != 0 ? child : NULL;
}

static String *string_constant(const Namer *namer, uint32_t index) {
    const Value *constant = &namer->function->constants[index];
    return value_is_string(constant) ? constant->as.string : NULL;
}

static String *local_name(const Namer *namer, uint32_t index) {
    const LocalInfo *local = namer->origins[index].local;
    return local != NULL && index < namer->instruction->local_count ? local->name : NULL;
}

static String *upvalue_name(const Namer *namer, uint32_t index) {
    return namer->function->prototype->upvalues[index].name;
}

static void give_name(const Namer *namer, Prototype *child, String *name) {
    child->name = name;
    barrier_any(namer->function->reader.L->vm, &child->header);
}

// The functions in a constructor have its table's name as their owner.
static void give_owner(Namer *namer, uint32_t table, String *name) {
    Origin *origin = &namer->origins[table];
    if (!is_made_by(origin, LUAC_NEWTABLE) || table < namer->instruction[-1].local_count) return;
    for (const LuacInstruction *step = origin->writer; step < namer->instruction; step += step->length) {
        if (luac_opcode(step->word) != LUAC_CLOSURE) continue;
        LuacOpcode store = luac_opcode(step[1].word);
        bool has_key = store >= LUAC_SETTABLE && store <= LUAC_SETFIELD;
        Prototype *child = child_of(namer, step);
        if (!has_key || luac_a(step[1].word) != table) continue;
        child->owner = name;
        barrier_any(namer->function->reader.L->vm, &child->header);
    }
    origin->writer = NULL;
}

static void name_after_variable(Namer *namer, uint32_t value, String *name) {
    if (name == NULL) return;
    Prototype *child = find_unnamed(namer, value);
    if (child != NULL) give_name(namer, child, name);
    give_owner(namer, value, name);
}

// Adds to `parts` the names that lead to the table in a register, the last first, and returns their new number.
static uint32_t add_path(const Namer *namer, uint32_t table, String **parts, uint32_t count) {
    const LuacInstruction *step = namer->origins[table].writer;
    for (; count + 2 <= MAX_NAME_PARTS; step--) {
        if ((parts[count] = local_name(namer, table)) != NULL) return count + 1;
        if (step == NULL || step->length != 1 || luac_a(step->word) != table) break;
        LuacOpcode opcode = luac_opcode(step->word);
        uint32_t b = luac_b(step->word);
        if (opcode == LUAC_GETFIELD || opcode == LUAC_GETTABUP)
            parts[count++] = string_constant(namer, luac_c(step->word));
        if (opcode == LUAC_GETUPVAL || opcode == LUAC_GETTABUP)
            return count +
                   (!luac_is_environment(namer->function, b) && (parts[count] = upvalue_name(namer, b)) != NULL);
        if (opcode != LUAC_GETFIELD || step == namer->function->code.items) break;
        table = b;
    }
    return count;
}

static bool takes_self(const Prototype *child) {
    return child->parameter_count > 0 && child->local_count > 0 && strcmp(child->locals[0].name->bytes, "self") == 0;
}

static void name_after_field(Namer *namer, String *key) {
    LuacWord word = namer->instruction->word;
    if (luac_k(word) || key == NULL) return;
    give_owner(namer, luac_c(word), key);
    Prototype *child = find_unnamed(namer, luac_c(word));
    if (child == NULL) return;
    String *parts[MAX_NAME_PARTS] = {key};
    uint32_t count = 1, table = luac_a(word);
    if (luac_opcode(word) != LUAC_SETTABUP)
        count = add_path(namer, table, parts, count);
    else if (!luac_is_environment(namer->function, table))
        count += (parts[1] = upvalue_name(namer, table)) != NULL;
    // Each function gets a copy of its path, which long names would make costly.
    for (uint32_t index = 0; index < count; index++)
        if (parts[index]->header.tag != TAG_SHORT_STRING) count = index > 0 ? index : 1;
    give_name(namer, child, function_name_from_path(&namer->function->workspace, parts, count, takes_self(child)));
}

// Returns the origin of the call's result.
static Origin name_callbacks(Namer *namer, RegisterRange operands) {
    const Origin *callee = &namer->origins[operands.start];
    Origin result = {.name = callee->name};
    for (uint32_t index = operands.start + 1; index < operands.end && result.text == NULL; index++)
        if (is_made_by(&namer->origins[index], LUAC_LOADK)) result.text = namer->origins[index].text;
    // As in `describe "a list" (function() end)`.
    if (result.text == NULL && is_made_by(callee, LUAC_CALL)) result.text = callee->text;
    for (uint32_t index = operands.start + 1; index < operands.end && result.name != NULL; index++) {
        Prototype *child = find_unnamed(namer, index);
        if (child != NULL)
            give_name(namer, child, function_name_for_callback(&namer->function->workspace, result.name, result.text));
    }
    return result;
}

// Names what the present instruction stores or passes, and returns the origin of what it writes.
static Origin follow_instruction(Namer *namer) {
    LuacWord word = namer->instruction->word;
    uint32_t a = luac_a(word), b = luac_b(word);
    switch (luac_opcode(word)) {
    case LUAC_MOVE: name_after_variable(namer, b, local_name(namer, a)); return (Origin){.name = local_name(namer, b)};
    case LUAC_SETUPVAL: name_after_variable(namer, a, upvalue_name(namer, b)); break;
    case LUAC_SETTABUP:
    case LUAC_SETFIELD: name_after_field(namer, string_constant(namer, b)); break;
    case LUAC_SETTABLE: // as for any key of a function with many constants
        if (is_made_by(&namer->origins[b], LUAC_LOADK))
            name_after_field(namer, string_constant(namer, luac_bx(namer->origins[b].writer->word)));
        break;
    case LUAC_LOADK: return (Origin){.text = string_constant(namer, luac_bx(word))};
    case LUAC_GETUPVAL: return (Origin){.name = upvalue_name(namer, b)};
    case LUAC_GETTABUP:
    case LUAC_GETFIELD: return (Origin){.name = string_constant(namer, luac_c(word))};
    case LUAC_SELF: return (Origin){.name = luac_k(word) ? string_constant(namer, luac_c(word)) : NULL};
    case LUAC_CALL:
    case LUAC_TAILCALL: return name_callbacks(namer, namer->instruction->effects.reads);
    default: break;
    }
    return (Origin){0};
}

void luac_name_children(LuacFunction *function) {
    const Prototype *prototype = function->prototype;
    if (prototype->child_count == 0) return;
    Namer namer = {.function = function};
    uint32_t next_local = 0, depth = 0;
    for (uint32_t pc = 0; pc < function->code.count; pc += namer.instruction->length) {
        namer.instruction = &function->code.items[pc];
        while (depth > 0 && namer.origins[depth - 1].local->end_offset <= pc) depth--;
        for (; next_local < prototype->local_count && prototype->locals[next_local].start_offset <= pc; next_local++) {
            const LocalInfo *local = &prototype->locals[next_local];
            if (local->end_offset <= pc) continue;
            namer.origins[depth].local = local;
            name_after_variable(&namer, depth++, local->name);
        }
        RegisterRange writes = namer.instruction->effects.writes;
        Origin written = follow_instruction(&namer);
        for (uint32_t index = writes.start; index < writes.end; index++) {
            Origin *origin = &namer.origins[index];
            *origin = (Origin){namer.instruction, written.name, written.text, origin->local};
        }
    }
}
