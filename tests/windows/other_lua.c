// Stands for another DLL of Lua. Like the usual ones, it exports only functions.
__declspec(dllexport) const char *lua_typename(void *state, int type) {
    (void)state, (void)type;
    return "nil";
}
