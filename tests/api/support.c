// The fixture and helpers that support.h declares.
#include "support.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

Accounts accounts;
lua_State *state;

// Precedes each block, and keeps malloc's alignment.
typedef union {
    size_t size;
    max_align_t alignment;
} BlockHeader;

static bool accounts_refuse(Accounts *self, size_t growth) {
    bool is_over_limit = self->limit_bytes != 0 && self->live_bytes + growth > self->limit_bytes;
    if (is_over_limit || (self->is_rationed && self->ration == 0)) {
        self->refusal_count++;
        return true;
    }
    if (self->is_rationed) self->ration--;
    return false;
}

void *accounts_allocate(void *user_data, void *block, size_t old_size, size_t new_size) {
    Accounts *self = user_data;
    BlockHeader *header = block ? (BlockHeader *)block - 1 : NULL;
    size_t true_size = header ? header->size : 0;
    if (header && true_size != old_size) self->wrong_size_count++;
    if (new_size == 0) {
        self->live_bytes -= true_size;
        self->live_blocks -= header != NULL;
        free(header);
        return NULL;
    }
    if (new_size > (size_t)1 << 40) return NULL;
    if (new_size > true_size && accounts_refuse(self, new_size - true_size)) return NULL;
    BlockHeader *moved = realloc(header, sizeof *header + new_size);
    if (moved == NULL) return NULL;
    moved->size = new_size;
    self->live_bytes += new_size - true_size;
    self->live_blocks += block == NULL;
    return moved + 1;
}

void support_open_state(void) {
    accounts = (Accounts){0};
    state = lua_newstate(accounts_allocate, &accounts);
    cr_assert_not_null(state);
    luaL_openlibs(state);
}

void support_close_state(void) {
    if (state != NULL) lua_close(state);
    if (accounts.live_blocks == 0 && accounts.wrong_size_count == 0) return;
    // Criterion only warns about a failure during teardown; CMakeLists.txt turns this line into a failure.
    fprintf(stderr, "allocator misuse in %s: %zu blocks leaked, %zu wrong sizes\n", criterion_current_test->name,
            accounts.live_blocks, accounts.wrong_size_count);
}

static void describe_value(lua_State *L, int index, FILE *output) {
    switch (lua_type(L, index)) {
    case LUA_TBOOLEAN: fputs(lua_toboolean(L, index) ? "true" : "false", output); break;
    case LUA_TSTRING: fprintf(output, "'%s'", lua_tostring(L, index)); break;
    case LUA_TLIGHTUSERDATA: fputs("pointer", output); break;
    case LUA_TNUMBER:
        if (lua_isinteger(L, index)) {
            fprintf(output, "%lld", lua_tointeger(L, index));
        } else {
            char digits[32];
            snprintf(digits, sizeof digits, "%.14g", lua_tonumber(L, index));
            fprintf(output, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
        }
        break;
    default: fputs(luaL_typename(L, index), output);
    }
}

const char *describe_stack(lua_State *L) {
    static char text[4096];
    text[0] = '\0';
    FILE *output = fmemopen(text, sizeof text, "w");
    cr_assert_not_null(output);
    for (int index = 1; index <= lua_gettop(L); index++) {
        if (index > 1) fputc(' ', output);
        describe_value(L, index, output);
    }
    fclose(output);
    return text;
}

void run(lua_State *L, const char *source) {
    int status = luaL_loadbuffer(L, source, strlen(source), "=test");
    if (status == LUA_OK) status = lua_pcall(L, 0, LUA_MULTRET, 0);
    cr_assert_eq(status, LUA_OK, "%s\nin: %s", lua_tostring(L, -1), source);
}

const char *error_of(lua_State *L, lua_CFunction function) {
    static char message[1024];
    lua_pushcfunction(L, function);
    lua_insert(L, 1);
    int status = lua_pcall(L, lua_gettop(L) - 1, 0, 0);
    snprintf(message, sizeof message, "%s", status == LUA_OK ? "no error" : luaL_tolstring(L, -1, NULL));
    lua_settop(L, 0);
    return message;
}

bool is_lua_5_4_4(void) {
    return dlsym(RTLD_DEFAULT, "lua_closethread") == NULL;
}
