// Reads the command line: lua5.4's short options, Tycho's long ones, then the script and its arguments.
//
// Thread: the main thread, before any state exists.
#include "cli/command/invocation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/host_process.h"
#include "cli/command/help.h"
#include "cli/command/profiling.h"

typedef struct {
    Invocation *invocation;
    char **rest;          // the unread words, ending in NULL
    char **unicode_words; // all the words, as Tycho's own flags take them; Lua's are in the C library's encoding
} Parser;

static void word_list_append(WordList *list, const char *word) {
    list->items[list->count++] = word;
}

static const char *parser_take_lua_word(Parser *parser) {
    const char *word = *parser->rest++;
    word_list_append(&parser->invocation->lua_words, word);
    return word;
}

static bool parser_refuse_missing_operand(const Parser *parser, const char *option) {
    const char *command_name = parser->invocation->command_name;
    fprintf(stderr, "%s: '%s' needs argument\n", command_name, option);
    help_print_usage(stderr, command_name);
    return false;
}

static void parser_add_step(Parser *parser, StepKind kind, const char *operand) {
    Invocation *invocation = parser->invocation;
    invocation->steps[invocation->step_count++] = (Step){kind, operand};
}

// The operand is the rest of the word or else the next word, unless that looks like an option.
static bool parser_read_operand(Parser *parser, const char *option, StepKind kind) {
    const char *operand = option + 2;
    if (*operand == '\0') {
        const char *next = *parser->rest;
        if (next == NULL || next[0] == '-') return parser_refuse_missing_operand(parser, option);
        operand = parser_take_lua_word(parser);
    }
    parser_add_step(parser, kind, operand);
    return true;
}

static bool parser_read_short_option(Parser *parser) {
    Invocation *invocation = parser->invocation;
    const char *option = parser_take_lua_word(parser);
    if (option[1] == 'e') return parser_read_operand(parser, option, STEP_RUN_TEXT);
    if (option[1] == 'l') return parser_read_operand(parser, option, STEP_REQUIRE);

    if (strcmp(option, "-i") == 0) {
        invocation->wants_repl = true;
    } else if (strcmp(option, "-v") == 0) {
        invocation->wants_version = true;
    } else if (strcmp(option, "-E") == 0) {
        invocation->ignores_environment = true;
    } else if (strcmp(option, "-W") == 0) {
        parser_add_step(parser, STEP_ENABLE_WARNINGS, NULL);
    } else {
        help_print_unknown_option(invocation->command_name, option);
        return false;
    }
    return true;
}

static bool parser_read_exec(Parser *parser) {
    Invocation *invocation = parser->invocation;
    if (invocation->lua_words.count > 1 || invocation->wants_bytecode) {
        fprintf(stderr, "%s: only profiler flags may come before '--exec'\n", invocation->command_name);
        return false;
    }
    if (*parser->rest != NULL && strcmp(*parser->rest, "--") == 0) parser->rest++;
    if (*parser->rest == NULL) {
        fprintf(stderr, "%s: '--exec' needs a program to run\n", invocation->command_name);
        return false;
    }
    invocation->exec_words = parser->rest;
    while (*parser->rest != NULL) parser->rest++;
    return true;
}

static bool parser_read_profiler_flag(Parser *parser) {
    char **words = parser->unicode_words + (parser->rest - parser->invocation->arguments);
    int word_count = profiling_check_flag(parser->invocation->command_name, words[0], words[1]);
    for (int taken = 0; taken < word_count; taken++) {
        word_list_append(&parser->invocation->profiler_words, words[taken]);
    }
    parser->rest += word_count;
    return word_count > 0;
}

static bool parser_read_long_option(Parser *parser) {
    Invocation *invocation = parser->invocation;
    const char *option = *parser->rest;
    if (strcmp(option, "--exec") == 0) {
        parser->rest++;
        return parser_read_exec(parser);
    }
    if (strcmp(option, "--help") == 0) {
        invocation->wants_help = true;
    } else if (strcmp(option, "--version") == 0) {
        invocation->wants_version = true;
    } else if (strcmp(option, "--print-bytecode") == 0) {
        invocation->wants_bytecode = true;
    } else {
        return parser_read_profiler_flag(parser);
    }
    parser->rest++;
    return true;
}

static void parser_read_script(Parser *parser, ScriptKind kind) {
    if (*parser->rest == NULL) return;
    parser->invocation->script_kind = kind;
    parser->invocation->script_position = parser->invocation->lua_words.count;
    while (*parser->rest != NULL) parser_take_lua_word(parser);
}

static bool parser_read_next(Parser *parser) {
    const char *word = *parser->rest;
    if (word[0] != '-') {
        parser_read_script(parser, SCRIPT_FILE);
    } else if (word[1] == '\0') {
        parser_read_script(parser, SCRIPT_STANDARD_INPUT);
    } else if (word[1] != '-') {
        return parser_read_short_option(parser);
    } else if (word[2] != '\0') {
        return parser_read_long_option(parser);
    } else {
        parser_take_lua_word(parser);
        parser_read_script(parser, SCRIPT_FILE);
    }
    return true;
}

bool invocation_parse(Invocation *invocation, int argument_count, char **arguments) {
    size_t capacity = (size_t)argument_count + 1;
    *invocation = (Invocation){
        .arguments = arguments,
        .command_name = argument_count > 0 && arguments[0][0] != '\0' ? arguments[0] : "tycho",
        .lua_words.items = calloc(capacity, sizeof(const char *)),
        .profiler_words.items = calloc(capacity, sizeof(const char *)),
        .steps = calloc(capacity, sizeof(Step)),
    };
    if (!invocation->lua_words.items || !invocation->profiler_words.items || !invocation->steps) {
        fprintf(stderr, "%s: not enough memory\n", invocation->command_name);
        return false;
    }
    if (argument_count == 0) return true;

    Parser parser = {invocation, arguments, os_utf8_arguments(argument_count, arguments)};
    parser_take_lua_word(&parser);
    while (*parser.rest != NULL) {
        if (!parser_read_next(&parser)) return false;
    }
    return true;
}

void invocation_release(Invocation *invocation) {
    free(invocation->lua_words.items);
    free(invocation->profiler_words.items);
    free(invocation->steps);
}
