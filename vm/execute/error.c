// Raising errors. See error.h.
#include "vm/execute/error.h"

#include "vm/bytecode/names.h"
#include "vm/execute/concat.h"
#include "vm/execute/coroutine.h"
#include "vm/execute/entry.h"
#include "vm/execute/hooks.h"
#include "vm/execute/stack.h"
#include "vm/execute/string_format.h"
#include "vm/execute/unwind.h"
#include "vm/object/requests.h"

#include <stdlib.h>

// No caller is left to tell. The API's contract is that the panic function may jump out, and that otherwise the
// process aborts: returning is not possible.
static NO_RETURN void panic(lua_State *L, int status) {
    Vm *vm = L->vm;
    vm->c_depth = 0;
    L->non_yieldable = L == vm_main_thread(vm);
    L->status = (uint8_t)status;
    coroutine_reset(L, NULL);
    if (vm->panic != NULL) vm->panic(L);
    abort();
}

// C code may raise an error on any thread, but it is the running one that has to unwind.
static lua_State *pass_to_running_thread(lua_State *L) {
    if (thread_try_restore(L) || L->vm->catcher == NULL) return L;
    lua_State *running = L->vm->running;
    stack_push(running, --L->top);
    return running;
}

void error_throw(lua_State *L, int status) {
    Vm *vm = L->vm;
    vm_poll_sample(vm);
    L = pass_to_running_thread(L);
    if (vm->catcher == NULL) panic(L, status);
    throw_to(vm->catcher->target, status);
}

static void make_foreign_message(lua_State *L, void *context) {
    (void)context;
    value_set_string(L->top, string_create_from_c(L, "unhandled C++ exception"));
    L->top++;
}

int catcher_restore(Vm *vm, Catcher *catcher, int status) {
    if (status == THROW_FOREIGN) thread_restore_for_catcher(vm, catcher);
    lua_State *L = vm->running;
    vm->catcher = catcher;
    vm->c_depth = catcher->c_depth;
    L->non_yieldable = L == catcher->thread ? catcher->non_yieldable : 0;
    hooks_set_running(L, L == catcher->thread && catcher->is_in_hook);
    if (status != THROW_FOREIGN) return status;
    status = throw_guard(&catcher->target, make_foreign_message, L, NULL);
    return status == LUA_OK ? LUA_ERRRUN : status;
}

// Returns the stack offset of the message handler that applies, or 0.
static uint32_t find_handler(const lua_State *L) {
    const Catcher *catcher = L->vm->catcher;
    while (catcher != NULL && (catcher->kind == CATCHER_INTERPRETER || catcher->handler == OUTER_HANDLER))
        catcher = catcher->previous;
    bool is_protected = catcher != NULL && catcher->thread == L;
    const Value *base = unwind_find_frame(L, is_protected ? catcher->boundary : 0);
    if (base != NULL) return unwind_find_handler(L, base);
    return is_protected ? catcher->handler : 0;
}

static NO_RETURN void throw_memory_error(lua_State *L) {
    VM_NOTIFY(L->vm, on_error, L);
    error_throw(L, LUA_ERRMEM);
}

void error_raise_value(lua_State *L) {
    L = pass_to_running_thread(L);
    const Value *error = L->top - 1;
    if (error->tag == TAG_SHORT_STRING && error->as.string == L->vm->memory_message) throw_memory_error(L);
    VM_NOTIFY(L->vm, on_error, L);
    uint32_t handler = find_handler(L);
    if (handler != 0) {
        enum { HANDLER_CALL_SLOTS = 4 };
        stack_ensure(L, HANDLER_CALL_SLOTS);
        hidden_frame_push(L, LINK_HIDDEN_OTHER);
        stack_push(L, L->stack + handler);
        stack_push(L, L->base - 3);
        call_from_c(L, L->base, 1);
        value_copy(L->base - 3, L->base);
        hidden_frame_pop(L);
    }
    error_throw(L, LUA_ERRRUN);
}

static void prefix_position(lua_State *L, const Prototype *prototype, int line) {
    char chunk[LUA_IDSIZE] = "?";
    if (prototype->source != NULL) name_chunk(chunk, prototype->source->bytes, prototype->source->length);
    string_push_format(L, "%s:%d: ", chunk, line);
    stack_push(L, L->top - 2);
    concat_join(L, L->top - 2, 2);
    L->top -= 2;
    value_copy(L->top - 1, L->top);
}

void error_add_position(lua_State *L, const Frame *frame) {
    if (!frame_is_lua(frame)) return;
    int line = prototype_find_line(frame_prototype(frame), frame_offset(frame));
    if (line > 0) prefix_position(L, frame_prototype(frame), line);
}

void error_raise(lua_State *L, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    string_push_format_list(L, format, arguments);
    va_end(arguments);
    Frame frame = frame_top(L);
    if (frame_is_lua(&frame))
        prefix_position(L, frame_prototype(&frame), prototype_find_line(frame_prototype(&frame), frame_offset(&frame)));
    error_raise_value(L);
}

void error_raise_memory(lua_State *L) {
    // While a state is being made, there may be no stack or no message yet.
    if (L->vm->memory_message == NULL) throw_to(L->vm->catcher->target, LUA_ERRMEM);
    stack_push_object(L, &L->vm->memory_message->header);
    throw_memory_error(L);
}

void error_raise_in_handler(lua_State *L) {
    stack_push_object(L, &L->vm->handler_error_message->header);
    error_throw(L, LUA_ERRERR);
}
