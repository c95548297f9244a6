// tycho-report fails with one cause, and frees all it has, wherever memory runs out.
#include "cli/report/report.h"
#include "tests/no_memory/refusals.h"

#include <stdlib.h>
#include <string.h>

#define SAVED(name) TESTS_FOLDER "/cli/saved/" name

static char *const *words;

static void run_command(void) {
    static Sink sink;
    static Failure failure;
    char *argv[8] = {"tycho-report"};
    int argc = 1;
    for (; words[argc - 1] != NULL; argc++) argv[argc] = words[argc - 1];
    Arguments arguments;
    failure.is_set = false;
    REQUIRE(arguments_parse(&arguments, argc, argv, &failure), "%s", failure.text);

    SinkMemory text = {0};
    sink_to_memory(&sink, &text);
    refusals_begin();
    ReportStatus status = report_run(&arguments, &sink, &failure);
    refusals_end();
    REQUIRE((status == REPORT_FAILED) == failure.is_set, "status %d", status);
    REQUIRE(!failure.is_set || (refusals_count() > 0 && strstr(failure.text, "memory") != NULL), "%s", failure.text);
    free(text.bytes);
}

static void try_command(const char *name, char *const *command) {
    words = command;
    refusals_try_each(name, REFUSE_MALLOC, run_command);
}

int main(void) {
    try_command("comparing", (char *[]){"--diff", SAVED("cpu.cpuprofile"), SAVED("cpu.pprof"), "--fail-above=1", NULL});
    try_command("a heap", (char *[]){SAVED("heap.heapprofile"), NULL});
    try_command("a trace", (char *[]){TESTS_FOLDER "/fuzz/seeds/report_profile/trace", NULL});
    try_command("details", (char *[]){SAVED("cpu.folded"), "--function=spin", "--source=" SAVED("app.lua"), NULL});
    return 0;
}
