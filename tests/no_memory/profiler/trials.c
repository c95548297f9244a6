// Runs the profiler's trials. See trials.h.
#include "tests/no_memory/profiler/trials.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

unsigned samples_by_line[COUNTED_LINES];

static FILE *captured;
static int real_stderr;

void run_chunk(lua_State *L, const char *source) {
    REQUIRE(luaL_dostring(L, source) == LUA_OK, "%s", lua_tostring(L, -1));
}

static void sample_line(lua_State *L, lua_Debug *event) {
    REQUIRE(event->currentline < COUNTED_LINES && Tycho_CollectSample(L) == TYCHO_OK, "cannot take a sample");
    samples_by_line[event->currentline]++;
}

void sample_each_line(lua_State *L) {
    memset(samples_by_line, 0, sizeof samples_by_line);
    lua_sethook(L, sample_line, LUA_MASKLINE, 0);
}

bool text_append(void *data, const char *bytes, size_t length) {
    Text *text = data;
    REQUIRE(length < sizeof text->bytes - text->length, "the text is too long for this test");
    memcpy(text->bytes + text->length, bytes, length);
    text->bytes[text->length += length] = '\0';
    return true;
}

static void read_and_close(Text *text, FILE *file) {
    rewind(file);
    text->length = fread(text->bytes, 1, sizeof text->bytes - 1, file);
    text->bytes[text->length] = '\0';
    fclose(file);
}

void text_read_file(Text *text, const char *path) {
    FILE *file = fopen(path, "rb");
    REQUIRE(file != NULL, "there is no %s", path);
    read_and_close(text, file);
}

int empty_folder(void) {
    int count = 0;
    DIR *folder = opendir(".");
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) count += unlink(entry->d_name) == 0;
    closedir(folder);
    return count;
}

// Tycho follows a redirected stderr only to a file that is opened as a log is.
void capture_stderr(void) {
    int log = open("stderr.log", O_WRONLY | O_APPEND | O_CREAT | O_EXCL, 0600);
    captured = fopen("stderr.log", "rb");
    real_stderr = dup(STDERR_FILENO);
    REQUIRE(captured != NULL && unlink("stderr.log") == 0 && dup2(log, STDERR_FILENO) >= 0, "cannot capture stderr");
    close(log);
}

const char *release_stderr(void) {
    static Text text;
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    read_and_close(&text, captured);
    return text.bytes;
}

int main(void) {
    char folder[] = "no_memory.XXXXXX";
    REQUIRE(mkdtemp(folder) != NULL && chdir(folder) == 0, "cannot make a folder");
    try_recorders();
    try_heap_kinds();
    try_native_stacks();
    try_outputs();
    try_lua_module();
    try_flags();
    try_waits();
    try_engine();
    REQUIRE(chdir("..") == 0 && rmdir(folder) == 0, "a trial left a file behind");
    return EXIT_SUCCESS;
}
