// All of tycho.exe. The command itself is in lua54.dll, since that is where modules look for the Lua that loads them.
int tycho_run_command(int argument_count, char **arguments);

int main(int argument_count, char **arguments) {
    return tycho_run_command(argument_count, arguments);
}
