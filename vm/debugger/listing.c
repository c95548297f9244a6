// Lists a function's bytecode. See vm/observe/listing.h.
#include "vm/observe/listing.h"

#include "vm/bytecode/disassembler.h"

void disassemble_function_at(lua_State *L, int index, FILE *out) {
    if (!lua_isfunction(L, index) || lua_iscfunction(L, index)) return;
    const LuaClosure *closure = lua_topointer(L, index);
    disassemble_prototype(out, closure->prototype);
}
