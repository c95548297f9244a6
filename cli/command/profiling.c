// See profiling.h.
#include "cli/command/profiling.h"

#include "cli/command/help.h"

#ifdef TYCHO_HAVE_PROFILER

#include <signal.h>
#include <stdlib.h>

#include "session/folders.h"
#include "session/messages.h"
#include "session/script_end.h"
#include "session/signal_handlers.h"
#include "session/startup.h"
#include "session/task.h"

int profiling_check_flag(const char *command_name, const char *word, const char *next_word) {
    Options options = {0};
    OptionsError error = {0};
    int word_count = options_read_flag(&options, word, next_word, &error);
    if (error.is_unknown_flag) {
        help_print_unknown_option(command_name, word);
        if (error.nearest_flag != NULL) fprintf(stderr, "%s: did you mean '%s'?\n", command_name, error.nearest_flag);
    } else if (word_count == 0) {
        fprintf(stderr, "%s: %s\n", command_name, error.message);
    }
    options_release(&options);
    return word_count;
}

// The command line comes after the variable, and so overrides it.
static bool read_flags(const Invocation *invocation, Options *options) {
    const WordList *words = &invocation->profiler_words;
    OptionsError error;
    if (!invocation->ignores_environment) startup_read_environment(options);
    int taken = 1;
    for (int position = 0; position < words->count && taken > 0; position += taken) {
        const char *next_word = position + 1 < words->count ? words->items[position + 1] : NULL;
        taken = options_read_flag(options, words->items[position], next_word, &error);
    }
    if (taken > 0 && options_check(options, &error)) return true;
    if (words->count > 0) {
        fprintf(stderr, "%s: %s\n", invocation->command_name, error.message);
        return false;
    }
    session_complain(OPTIONS_VARIABLE " is ignored: %s", error.message);
    options_release(options);
    return true;
}

static bool gather_options(const Invocation *invocation, Options *options) {
    bool is_valid = read_flags(invocation, options);
    options->preloads_modules = true;
    return is_valid;
}

bool profiling_prepare(const Invocation *invocation) {
    Options options = {0};
    bool is_ready = gather_options(invocation, &options) && startup_set_default_options(&options);
    options_release(&options);
    return is_ready;
}

// The options' folders are absolute by now, so all processes write to one place, wherever each one runs.
bool profiling_export(const Invocation *invocation, VariableSetter set_variable) {
    Options options = {0};
    bool is_ready = gather_options(invocation, &options) && folders_prepare(&options) == TYCHO_OK;
    char *text = is_ready ? options_write_text(&options) : NULL;
    if (is_ready && (text == NULL || !set_variable(OPTIONS_VARIABLE, text))) {
        fprintf(stderr, "%s: not enough memory\n", invocation->command_name);
        is_ready = false;
    }
    free(text);
    options_release(&options);
    return is_ready;
}

void profiling_watch_last_call(lua_State *L) {
    script_end_watch_next_call(L);
}

bool profiling_uses_ctrl_c(void) {
    return options_take_signal(startup_default_options(), SIGINT);
}

void profiling_await_ending(void) {
    while (signal_handlers_is_ending()) task_pause();
}

void profiling_note_failure(lua_State *L) {
    script_end_note_failure(L);
}

void profiling_print_help(FILE *output) {
    options_print_help(output);
}

#else

int profiling_check_flag(const char *command_name, const char *word, const char *next_word) {
    (void)next_word;
    help_print_unknown_option(command_name, word);
    fprintf(stderr, "%s: this build has no profiler\n", command_name);
    return 0;
}

bool profiling_prepare(const Invocation *invocation) {
    return invocation->profiler_words.count == 0;
}

bool profiling_export(const Invocation *invocation, VariableSetter set_variable) {
    (void)set_variable;
    return invocation->profiler_words.count == 0;
}

void profiling_watch_last_call(lua_State *L) {
    (void)L;
}

bool profiling_uses_ctrl_c(void) {
    return false;
}

void profiling_await_ending(void) {}

void profiling_note_failure(lua_State *L) {
    (void)L;
}

void profiling_print_help(FILE *output) {
    fputs("This build has no profiler.\n", output);
}

#endif
