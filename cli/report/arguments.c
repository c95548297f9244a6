// See arguments.h.
#include "cli/report/arguments.h"

#include "base/files.h"
#include "profiler/formats/formats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_ROWS = 10 };

// Each row is a name, the flag, what it takes, and its help.
#define FLAG_LIST(X)                                                                                       \
    X(OUTPUT, "--output", "FILE", "write a .svg, .txt, .pprof, .folded, .cpuprofile or .heapprofile")      \
    X(TOP, "--top", "N", "show N rows in each table (default: 10)")                                        \
    X(FUNCTION, "--function", "NAME", "show a function's callers, callees and lines")                      \
    X(SOURCE, "--source", "FILE", "show a source file with each line's cost")                              \
    X(BOTTOM_UP, "--bottom-up", NULL, "start the flame graph from the innermost functions")                \
    X(KIND, "--kind", "KIND", "show a heap's live or allocated bytes, or say what a .folded counts")       \
    X(DIFF, "--diff", NULL, "compare OLD with NEW, each a file or a folder of runs")                       \
    X(FAIL_ABOVE, "--fail-above", "N", "exit 1 if something grew by over N percent, and beyond the noise") \
    X(HELP, "--help", NULL, "show this text")                                                              \
    X(VERSION, "--version", NULL, "show the version")

#define AS_ENUM(name, flag, value, help) FLAG_##name,
typedef enum { FLAG_LIST(AS_ENUM) FLAG_COUNT } Flag;

#define AS_INFO(name, flag, value, help) {flag, value, help},
static const struct {
    const char *name;
    const char *value; // NULL if it takes none
    const char *help;
} flags[FLAG_COUNT] = {FLAG_LIST(AS_INFO)};

void arguments_write_help(Sink *sink) {
    sink_text(sink, "usage: tycho-report [flags] FILE...          merges profiles, and shows where the cost is\n"
                    "       tycho-report [flags] APP.heapsnapshot  shows who holds the memory\n"
                    "       tycho-report [flags] --diff OLD NEW    shows what grew and what shrank\n\n"
                    "A FILE is a .cpuprofile, .heapprofile, .pprof, .folded or DevTools trace, gzipped or not; a\n"
                    "folder of them; or - for stdin.\n\n");
    for (Flag flag = 0; flag < FLAG_COUNT; flag++) {
        char shown[32];
        bool has_value = flags[flag].value != NULL;
        snprintf(shown, sizeof shown, "%s%s%s", flags[flag].name, has_value ? "=" : "",
                 has_value ? flags[flag].value : "");
        sink_format(sink, "  %-17s %s\n", shown, flags[flag].help);
    }
    sink_text(sink, "\nThe exit status is 0, 1 if --fail-above was exceeded, or 2 for an error.\n");
}

static bool set_rows(Arguments *arguments, const char *value, Failure *failure) {
    long long rows = value[strspn(value, "0123456789")] == '\0' ? strtoll(value, NULL, 10) : 0;
    if (rows < 1) return failure_set(failure, NULL, "--top needs a whole number from 1, not '%s'", value);
    arguments->rows = rows < INT32_MAX ? (size_t)rows : INT32_MAX;
    arguments->has_rows = true;
    return true;
}

static bool set_gate(Arguments *arguments, const char *value, Failure *failure) {
    char *end = NULL;
    arguments->has_gate = true;
    arguments->gate_percent = strtod(value, &end);
    bool is_plain = end > value && end == value + strspn(value, "0123456789.") && isfinite(arguments->gate_percent);
    if (is_plain && (strcmp(end, "") == 0 || strcmp(end, "%") == 0)) return true;
    return failure_set(failure, NULL, "--fail-above needs a percentage such as 10 or 0.5, not '%s'", value);
}

static bool set_kind(Arguments *arguments, const char *value, Failure *failure) {
    arguments->kind = saved_profile_find_kind(value, strlen(value));
    if (arguments->kind != NO_KIND) return true;
    return failure_set(failure, NULL, "--kind needs cpu, live, allocated, peak, wait, coroutines or samples, not '%s'",
                       value);
}

static bool set_flag(Arguments *arguments, Flag flag, const char *value, Failure *failure) {
    switch (flag) {
    case FLAG_TOP: return set_rows(arguments, value, failure);
    case FLAG_KIND: return set_kind(arguments, value, failure);
    case FLAG_FAIL_ABOVE: return set_gate(arguments, value, failure);
    case FLAG_OUTPUT: arguments->output = value; break;
    case FLAG_FUNCTION: arguments->function = value; break;
    case FLAG_SOURCE: arguments->source = value; break;
    case FLAG_BOTTOM_UP: arguments->is_bottom_up = true; break;
    case FLAG_DIFF: arguments->is_comparison = true; break;
    case FLAG_HELP: arguments->wants_help = true; break;
    case FLAG_VERSION: arguments->wants_version = true; break;
    case FLAG_COUNT: break;
    }
    return true;
}

// Reads the flag at `argv[*index]`, and moves on to its value if that is the next word.
static bool read_flag(Arguments *arguments, char **argv, int *index, Failure *failure) {
    const char *word = strcmp(argv[*index], "-h") == 0 ? "--help" : argv[*index];
    size_t length = strcspn(word, "=");
    Flag flag = 0;
    while (flag < FLAG_COUNT && (strlen(flags[flag].name) != length || strncmp(flags[flag].name, word, length) != 0)) {
        flag++;
    }
    if (flag == FLAG_COUNT) return failure_set(failure, NULL, "unknown flag '%s'; see --help", word);
    if (flags[flag].value == NULL) {
        if (word[length] == '=') return failure_set(failure, NULL, "%s takes no value", flags[flag].name);
        return set_flag(arguments, flag, "", failure);
    }
    const char *value = word[length] == '=' ? word + length + 1 : argv[++*index];
    if (value == NULL || value[0] == '\0') {
        return failure_set(failure, NULL, "%s needs a value: %s=%s", flags[flag].name, flags[flag].name,
                           flags[flag].value);
    }
    return set_flag(arguments, flag, value, failure);
}

bool arguments_want_text(const Arguments *arguments) {
    return arguments->output == NULL || format_of_path(arguments->output) == FORMAT_TEXT;
}

// Returns what is wrong with the flags together, or NULL.
static const char *find_conflict(const Arguments *arguments) {
    const char *output = arguments->output;
    bool draws = output != NULL && format_of_path(output) == FORMAT_SVG;
    bool has_detail = arguments->function != NULL || arguments->source != NULL;
    if (arguments->is_comparison && arguments->path_count != 2) return "--diff needs two files or folders: OLD and NEW";
    if (arguments->path_count == 0) return "no file was named; see --help";
    if (arguments->has_gate && !arguments->is_comparison) return "--fail-above needs --diff";
    if (arguments->is_bottom_up && !draws) return "--bottom-up needs --output=FILE.svg";
    if (has_detail && arguments->is_comparison) return "--function and --source do not go with --diff";
    if (has_detail && !arguments_want_text(arguments)) return "--function and --source can be saved only as .txt";
    if (arguments->is_comparison && !draws && !arguments_want_text(arguments)) {
        return "a comparison can be saved only as .svg or .txt";
    }
    if (output != NULL && format_of_path(output) == FORMAT_DEVTOOLS && !save_has_extension(output, ".cpuprofile") &&
        !save_has_extension(output, ".heapprofile") && !save_has_extension(output, ".json")) {
        return "--output needs a name that ends in .svg, .txt, .pprof, .folded, .cpuprofile or .heapprofile";
    }
    return NULL;
}

bool arguments_parse(Arguments *arguments, int argc, char **argv, Failure *failure) {
    *arguments = (Arguments){.paths = argv, .kind = NO_KIND, .rows = DEFAULT_ROWS};
    bool takes_flags = true;
    for (int i = 1; i < argc; i++) {
        if (!takes_flags || argv[i][0] != '-' || argv[i][1] == '\0') {
            argv[arguments->path_count++] = argv[i];
        } else if (strcmp(argv[i], "--") == 0) {
            takes_flags = false;
        } else if (!read_flag(arguments, argv, &i, failure)) {
            return false;
        }
    }
    arguments->paths = folder_expand_wildcards(argv, &arguments->path_count);
    if (arguments->paths == NULL) return failure_set_no_memory(failure);
    const char *conflict = arguments->wants_help || arguments->wants_version ? NULL : find_conflict(arguments);
    return conflict == NULL || failure_set(failure, NULL, "%s", conflict);
}
