// Names C functions after how they were made or called. library_names.c has the rest of native_names.h.
#include "vm/observe/native_names.h"

#include "lauxlib.h"
#include "vm/bytecode/names.h"
#include "vm/bytecode/opcodes.h"
#include "vm/object/frame.h"
#include "vm/stdlib/made_functions.h"

#include <stdio.h>
#include <string.h>

const char *observe_find_made_name(lua_CFunction function) {
    static const luaL_Reg names[] = {
        {"ipairs iterator", base_ipairs_step},
        {"coroutine.wrap function", coroutine_call_wrapped},
        {"FILE*:lines iterator", io_lines_step},
        {"io.lines iterator", io_lines_step_or_close},
        {"string.gmatch iterator", string_library_gmatch_step},
        {"utf8.codes iterator", utf8_library_step_strict},
        {"utf8.codes iterator", utf8_library_step_lax},
    };
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        if (names[index].func == function) return names[index].name;
    }
    return NULL;
}

static bool is_informative(ValueName name) {
    return name.kind != NULL && name.name[0] != '\0' && strcmp(name.name, "?") != 0;
}

// Every loop calls its function "for iterator", which would merge them all.
static const char *name_loop_function(const ObservedFrame *frame, const Frame *loop, CallName *buffer) {
    if (observe_find_made_name(frame->native) != NULL) return NULL;
    ValueName source = name_iterator(frame_prototype(loop), frame_offset(loop));
    snprintf(buffer->text, sizeof buffer->text, "%.60s iterator", is_informative(source) ? source.name : "for");
    return buffer->text;
}

const char *observe_find_call_name(const ObservedFrame *frame, CallName *buffer) {
    Frame caller = {.base = frame->position.base, .pc = frame->position.pc};
    Link link = frame_origin(caller.base)->link;
    LinkKind kind = link_kind(link);
    if ((kind != LINK_INSTRUCTION && kind != LINK_METAMETHOD) || (link & LINK_IS_TAIL)) return NULL;
    if (!frame_step_out(&caller) || !frame_is_lua(&caller)) return NULL;
    if (instruction_opcode(*caller.pc) == OP_ITERATE_CALL) return name_loop_function(frame, &caller, buffer);
    ValueName callee = name_callee(frame_prototype(&caller), frame_offset(&caller));
    // Error messages leave out the underscores, which are there before the name.
    if (callee.kind != NULL && strcmp(callee.kind, "metamethod") == 0) return callee.name - strlen("__");
    return is_informative(callee) ? callee.name : NULL;
}
