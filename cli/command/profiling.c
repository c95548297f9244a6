// The command's whole dealing with the profiler.
//
// Thread: the main thread.
#include "cli/command/profiling.h"

int profiling_check_flag(const char *speaker, const char *word, const char *next_word) {
    (void)next_word;
    fprintf(stderr, "%s: unrecognized option '%s' (this build has no profiler)\n", speaker, word);
    return 0;
}

bool profiling_prepare(const Invocation *invocation) {
    return invocation->profiler_words.count == 0;
}

bool profiling_export(const Invocation *invocation) {
    return invocation->profiler_words.count == 0;
}

void profiling_print_help(FILE *output) {
    fputs("This build has no profiler.\n", output);
}
