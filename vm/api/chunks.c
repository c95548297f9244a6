// The C API: loading and dumping chunks.
#include "vm/api/chunks.h"

#include "vm/api/checks.h"
#include "vm/api/chunk_origin.h"
#include "vm/api/index.h"
#include "vm/chunk/dump.h"
#include "vm/chunk/load.h"
#include "vm/compiler/compiler.h"
#include "vm/execute/error.h"
#include "vm/execute/protect.h"
#include "vm/execute/stack.h"
#include "vm/execute/string_format.h"
#include "vm/execute/trap.h"
#include "vm/luac/load.h"
#include "vm/object/requests.h"
#include "vm/object/table.h"

#include <string.h>

typedef struct Load {
    ChunkInput input;
    const char *name;
    const char *mode;
    bool reads_whole;
} Load;

static bool is_binary(const Load *load) {
    return load->input.bytes[0] == LUA_SIGNATURE[0];
}

static void check_mode(lua_State *L, const Load *load) {
    const char *kind = is_binary(load) ? "binary" : "text";
    if (load->mode == NULL || strchr(load->mode, kind[0]) != NULL) return;
    string_push_format(L, "attempt to load a %s chunk (mode is '%s')", kind, load->mode);
    error_throw(L, LUA_ERRSYNTAX);
}

static void load_binary(lua_State *L, ChunkInput *input, String *name) {
    ChunkReader reader = reader_open(L, input, name);
    (chunk_is_dumped(&reader) ? load_dumped_chunk : load_luac_chunk)(&reader);
}

static void label_functions(Prototype *prototype, uint8_t origin) {
    prototype->header.extra = origin;
    prototype->is_complete = true;
    for (uint32_t index = 0; index < prototype->child_count; index++)
        label_functions(prototype->children[index], origin);
}

static void load_chunk(lua_State *L, void *context) {
    Load *load = context;
    Vm *vm = L->vm;
    ChunkInput *input = &load->input;
    input_read_piece(L, input, 0);
    check_mode(L, load);
    if (load->reads_whole) input_read_rest(L, input);

    stack_ensure(L, 2);
    String *name = string_create_from_c(L, load->name);
    stack_push_object(L, &name->header);
    (is_binary(load) ? load_binary : compile_source)(L, input, name);
    L->top--;
    value_copy(L->top - 1, L->top);

    LuaClosure *closure = L->top[-1].as.lua_closure;
    if (closure->header.extra > 0) {
        Upvalue *environment = closure->upvalues[0];
        value_copy(environment->location, table_get_integer(vm, vm->registry.as.table, LUA_RIDX_GLOBALS));
        barrier_value(vm, &environment->header, environment->location);
    }
    label_functions(closure->prototype, chunk_origin_find(&vm->chunk_origins, closure->prototype));
    if (vm->callbacks.on_chunk == NULL) return;
    bool gives_text = vm->callbacks.wants_source && !is_binary(load);
    vm->callbacks.on_chunk(L, closure->prototype, gives_text ? input->bytes : NULL, gives_text ? input->length : 0);
}

static int load_protected(lua_State *L, Load load) {
    if (load.name == NULL) load.name = "?";
    bool is_for_host = vm_begin_host_call(L->vm);
    int status = protect_run(L, load_chunk, &load, stack_offset(L, L->top), OUTER_HANDLER);
    if (is_for_host) vm_end_host_call(L->vm);
    input_free(L->vm, &load.input);
    vm_safe_point(L);
    return status;
}

int lua_load(lua_State *L, lua_Reader reader, void *reader_data, const char *name, const char *mode) {
    CHECK_PUSH(L, 1);
    return load_protected(L, (Load){{.reader = reader, .reader_data = reader_data}, name, mode, false});
}

int chunk_load_whole(lua_State *L, lua_Reader reader, void *reader_data, const char *name, const char *mode) {
    return load_protected(L, (Load){{.reader = reader, .reader_data = reader_data}, name, mode, true});
}

int chunk_load_in_place(lua_State *L, const char *bytes, size_t length, const char *name, const char *mode) {
    return load_protected(L, (Load){{.bytes = bytes, .length = length, .has_ended = true}, name, mode, true});
}

int lua_dump(lua_State *L, lua_Writer writer, void *writer_data, int strips) {
    CHECK_VALUES(L, 1);
    const Value *function = L->top - 1;
    if (function->tag != TAG_LUA_CLOSURE) return 1;
    return dump_chunk(L, function->as.lua_closure->prototype, writer, writer_data, strips != 0);
}
