// A library whose constructor calls its host, which the dynamic linker has it do under its lock.
void host_register_plugin(void);

__attribute__((constructor)) static void register_plugin(void) {
    host_register_plugin();
}
