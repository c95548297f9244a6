// Reads the profiler's flags. One table drives the parser, the copying and the help text. See options.h.
#include "session/options.h"

#include "base/printf_format.h"
#include "base/system.h"
#include "inspector/inspector.h"
#include "profiler/output/save.h"
#include "profiler/output/text.h"
#include "session/signal_handlers.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TOP_COUNT = 10, MAX_QUOTED_BYTES = 200 };

// Each kind names the type of its field.
typedef enum {
    VALUE_NONE,           // bool
    VALUE_COUNT,          // uint64_t, from 1 to the flag's limit
    VALUE_OPTIONAL_COUNT, // likewise, but only after '='
    VALUE_TEXT,           // char *
    VALUE_OPTIONAL_TEXT,  // likewise, but only after '=', and "" without
    VALUE_ADDRESS,        // likewise, and it is checked
    VALUE_SIGNAL,         // int
} ValueKind;

typedef struct Flag {
    const char *name;
    const char *value_name;
    ValueKind kind;
    size_t offset;
    const char *help;
    uint64_t limit;
} Flag;

#define FIELD(name) offsetof(Options, name)

static const Flag flags[] = {
    {"--cpu-prof", "", VALUE_NONE, FIELD(cpu.is_enabled), "write a CPU profile at exit", 0},
    {"--cpu-prof-interval", "=US", VALUE_COUNT, FIELD(cpu.interval), "microseconds between samples (1000)", UINT32_MAX},
    {"--cpu-prof-lines", "", VALUE_NONE, FIELD(cpu_splits_lines), "give a function a node for each line that calls it",
     0},
    {"--cpu-prof-native", "", VALUE_NONE, FIELD(cpu_is_native), "show C and C++ frames among Lua's", 0},
    {"--cpu-prof-dir", "=DIR", VALUE_TEXT, FIELD(cpu.folder), "where to write it", 0},
    {"--cpu-prof-name", "=FILE", VALUE_TEXT, FIELD(cpu.name), "its name; .pprof, .folded, .svg or .txt pick a format",
     0},
    {"--cpu-prof-signal", "=SIG", VALUE_SIGNAL, FIELD(cpu.signal), "one signal starts a profile, the next writes it",
     0},
    {"--cpu-top", "[=N]", VALUE_OPTIONAL_COUNT, FIELD(cpu.top_count), "print the hottest functions and lines at exit",
     INT32_MAX},
    {"--heap-prof", "", VALUE_NONE, FIELD(heap.is_enabled), "write a profile of what is live as the script ends", 0},
    {"--heap-prof-interval", "=BYTES", VALUE_COUNT, FIELD(heap.interval), "mean bytes between samples (524288)",
     UINT32_MAX},
    {"--heap-prof-allocated", "", VALUE_NONE, FIELD(heap_counts_allocated), "count what was freed too", 0},
    {"--heap-prof-peak", "", VALUE_NONE, FIELD(heap_shows_peak), "show what was live when the heap was largest", 0},
    {"--heap-prof-native", "", VALUE_NONE, FIELD(heap_is_native), "sample malloc too, and show C frames", 0},
    {"--heap-prof-dir", "=DIR", VALUE_TEXT, FIELD(heap.folder), "where to write it", 0},
    {"--heap-prof-name", "=FILE", VALUE_TEXT, FIELD(heap.name), "its name; the extension picks a format, as above", 0},
    {"--heap-prof-signal", "=SIG", VALUE_SIGNAL, FIELD(heap.signal), "one signal starts a profile, the next writes it",
     0},
    {"--heap-top", "[=N]", VALUE_OPTIONAL_COUNT, FIELD(heap.top_count),
     "print the lines and stacks that hold most memory at exit", INT32_MAX},
    {"--heapsnapshot-signal", "=SIG", VALUE_SIGNAL, FIELD(snapshot_signal), "write a heap snapshot on this signal", 0},
    {"--wait-prof", "", VALUE_NONE, FIELD(wait.is_enabled), "write a profile of where coroutines wait at exit", 0},
    {"--wait-prof-dir", "=DIR", VALUE_TEXT, FIELD(wait.folder), "where to write it", 0},
    {"--wait-prof-name", "=FILE", VALUE_TEXT, FIELD(wait.name), "its name; the extension picks a format, as above", 0},
    {"--wait-prof-signal", "=SIG", VALUE_SIGNAL, FIELD(wait.signal), "one signal starts a profile, the next writes it",
     0},
    {"--wait-top", "[=N]", VALUE_OPTIONAL_COUNT, FIELD(wait.top_count), "print where coroutines waited longest at exit",
     INT32_MAX},
    {"--coverage", "[=FILE]", VALUE_OPTIONAL_TEXT, FIELD(coverage),
     "add the counts of lines and functions to a file (lcov.info)", 0},
    {"--diagnostic-dir", "=DIR", VALUE_TEXT, FIELD(diagnostic_folder), "where to write files that have no other folder",
     0},
    {"--inspect", "[=[HOST:]PORT]", VALUE_ADDRESS, FIELD(servers.inspect),
     "let Chrome DevTools connect (127.0.0.1:9229)", 0},
    {"--inspect-wait", "[=...]", VALUE_ADDRESS, FIELD(servers.inspect_wait), "likewise, and wait for it before running",
     0},
    {"--inspect-brk", "[=...]", VALUE_ADDRESS, FIELD(servers.inspect_break), "likewise, and pause on the first line",
     0},
    {"--pprof", "[=[HOST:]PORT]", VALUE_ADDRESS, FIELD(servers.pprof),
     "serve only pprof's routes (127.0.0.1:6060, or unix:PATH)", 0},
    {"--inspect-allow-host", "=NAMES", VALUE_TEXT, FIELD(servers.allowed_hosts),
     "host names that both servers may be reached by", 0},
    {"--preload-modules", "", VALUE_NONE, FIELD(preloads_modules),
     "let a host's scripts require tycho.profiler and tycho.inspector", 0},
    {"--jitless", "", VALUE_NONE, FIELD(is_jitless), "only interpret, and make no machine code", 0},
    {"--jit-threshold", "=N", VALUE_COUNT, FIELD(jit_threshold),
     "calls and loop turns that make a function hot (10000)", INT32_MAX},
    {"--perf-basic-prof", "", VALUE_NONE, FIELD(writes_perf_map), "name machine code for perf, in /tmp/perf-PID.map",
     0},
    {"--hash-seed", "=N", VALUE_COUNT, FIELD(hash_seed), "hash keys alike in every run, so that counts repeat",
     INT64_MAX},
};

enum { FLAG_COUNT = sizeof flags / sizeof *flags };

static void *field_of(Options *options, const Flag *flag) {
    return (char *)options + flag->offset;
}

static bool holds_text(const Flag *flag) {
    return flag->kind == VALUE_TEXT || flag->kind == VALUE_OPTIONAL_TEXT || flag->kind == VALUE_ADDRESS;
}

// The user's words are quoted in the message, and must not break its one line.
PRINTF_FORMAT(2, 3) static bool refuse(OptionsError *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->is_out_of_memory = false;
    for (char *byte = error->message; *byte != '\0'; byte++) {
        if ((uint8_t)*byte < ' ' || *byte == 0x7F) *byte = '?';
    }
    return false;
}

static bool refuse_for_memory(OptionsError *error) {
    *error = (OptionsError){"not enough memory", .is_out_of_memory = true};
    return false;
}

static bool check_address(const Flag *flag, const char *value, OptionsError *error) {
#ifdef TYCHO_HAVE_INSPECTOR
    bool is_for_pprof = flag->offset == FIELD(servers.pprof);
#ifndef TYCHO_HAVE_CJSON
    if (!is_for_pprof)
        return refuse(error, "%s is not in this build of Tycho, which was made without cJSON", flag->name);
#endif
    const char *fault = inspector_read_address(value, is_for_pprof, &(Address){0});
    return fault == NULL || refuse(error, "%s cannot use '%.*s': %s", flag->name, MAX_QUOTED_BYTES, value, fault);
#else
    (void)value;
    return refuse(error, "%s is not in this build of Tycho, which was made without libuv", flag->name);
#endif
}

static bool check_system(const Flag *flag, OptionsError *error) {
    bool is_native = flag->offset == FIELD(cpu_is_native) || flag->offset == FIELD(heap_is_native) ||
                     flag->offset == FIELD(writes_perf_map);
    if (is_native && !SYSTEM_HAS_NATIVE_PROFILES) return refuse(error, "%s works only on Linux", flag->name);
    return flag->kind != VALUE_SIGNAL || SYSTEM_IS_POSIX ||
           refuse(error, "%s needs signals, which " SYSTEM_NAME " does not have", flag->name);
}

static bool store_value(Options *options, const Flag *flag, const char *value, OptionsError *error) {
    void *field = field_of(options, flag);
    if (flag->kind == VALUE_NONE) {
        *(bool *)field = true;
        return value == NULL || refuse(error, "%s takes no value, but got '%.*s'", flag->name, MAX_QUOTED_BYTES, value);
    }
    if (flag->kind == VALUE_OPTIONAL_COUNT && value == NULL) {
        *(uint64_t *)field = DEFAULT_TOP_COUNT;
        return true;
    }
    if (value == NULL ? flag->value_name[0] == '=' : value[0] == '\0')
        return refuse(error, "%s needs a value", flag->name);
    if (value == NULL) value = "";
    if (flag->kind == VALUE_ADDRESS && !check_address(flag, value, error)) return false;
    if (holds_text(flag)) {
        free(*(char **)field);
        *(char **)field = strdup(value);
        return *(char **)field != NULL || refuse_for_memory(error);
    }
    if (flag->kind == VALUE_SIGNAL) {
        *(int *)field = signal_handlers_read_name(value);
        return *(int *)field != 0 || refuse(error, "%s needs a signal that can be caught, such as SIGUSR2, not '%.*s'",
                                            flag->name, MAX_QUOTED_BYTES, value);
    }
    return (text_read_decimal(value, flag->limit, field) && *(uint64_t *)field > 0) ||
           refuse(error, "%s needs a whole number from 1 to %llu, not '%.*s'", flag->name,
                  (unsigned long long)flag->limit, MAX_QUOTED_BYTES, value);
}

// How many bytes must be added, dropped or changed to turn the first `length` of `word` into `name`.
static size_t edit_distance(const char *word, size_t length, const char *name) {
    enum { MAX_NAME_BYTES = 32 };
    size_t name_length = strnlen(name, MAX_NAME_BYTES), row[MAX_NAME_BYTES + 1];
    for (size_t column = 0; column <= MAX_NAME_BYTES; column++) row[column] = column;
    for (size_t index = 0; index < length; index++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= name_length; column++) {
            size_t changed = diagonal + (word[index] != name[column - 1]);
            size_t shifted = 1 + (row[column] < row[column - 1] ? row[column] : row[column - 1]);
            diagonal = row[column];
            row[column] = changed < shifted ? changed : shifted;
        }
    }
    return row[name_length];
}

static const Flag *find_flag(const char *word, size_t length, OptionsError *error) {
    enum { MAX_EDIT_DISTANCE = 3 };
    if (length > MAX_QUOTED_BYTES) length = MAX_QUOTED_BYTES;
    const Flag *nearest = NULL;
    size_t least_distance = MAX_EDIT_DISTANCE + 1;
    for (const Flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
        size_t distance = edit_distance(word, length, flag->name);
        if (distance == 0) return flag;
        if (distance >= least_distance) continue;
        nearest = flag;
        least_distance = distance;
    }
    if (nearest != NULL) {
        refuse(error, "unrecognized option '%.*s'; did you mean '%s'?", (int)length, word, nearest->name);
    } else {
        refuse(error, "unrecognized option '%.*s'", MAX_QUOTED_BYTES, word);
    }
    error->is_unknown_flag = true;
    error->nearest_flag = nearest != NULL ? nearest->name : NULL;
    return NULL;
}

int options_read_flag(Options *options, const char *word, const char *next_word, OptionsError *error) {
    size_t length = strcspn(word, "=");
    const Flag *flag = find_flag(word, length, error);
    if (flag == NULL || !check_system(flag, error)) return 0;
    const char *value = word[length] == '=' ? word + length + 1 : NULL;
    // If the value is left out, the next flag must not be taken for it.
    bool takes_next = value == NULL && flag->value_name[0] == '=' && next_word != NULL &&
                      (next_word[0] != '-' || (next_word[1] >= '0' && next_word[1] <= '9'));
    if (!store_value(options, flag, takes_next ? next_word : value, error)) return 0;
    return takes_next ? 2 : 1;
}

static bool is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

// Writes the words of `text` one after another, each with its zero. Returns where they end, or NULL.
static char *split_words(const char *text, char *out) {
    bool is_quoted = false, is_in_word = false;
    for (; *text != '\0'; text++) {
        if (!is_quoted && is_space(*text)) {
            if (is_in_word) *out++ = '\0';
            is_in_word = false;
            continue;
        }
        is_in_word = true;
        if (*text == '"') {
            is_quoted = !is_quoted;
            continue;
        }
        if (SYSTEM_IS_POSIX && is_quoted && *text == '\\' && text[1] != '\0') text++;
        *out++ = *text;
    }
    if (is_in_word) *out++ = '\0';
    return is_quoted ? NULL : out;
}

bool options_read_text(Options *options, const char *text, OptionsError *error) {
    char *words = calloc(strlen(text) + 1, 1);
    if (words == NULL) return refuse_for_memory(error);
    const char *end = split_words(text, words);
    bool is_good = end != NULL || refuse(error, "a double quote is not closed");
    for (const char *word = words; is_good && word < end;) {
        const char *next = word + strlen(word) + 1;
        int count = options_read_flag(options, word, next < end ? next : NULL, error);
        is_good = count > 0;
        word = count == 2 ? next + strlen(next) + 1 : next;
    }
    free(words);
    return is_good;
}

static void write_flag(Sink *sink, const Flag *flag, const void *field) {
    if (flag->kind == VALUE_NONE) {
        if (*(const bool *)field) sink_format(sink, "%s ", flag->name);
    } else if (!holds_text(flag)) {
        uint64_t number = flag->kind == VALUE_SIGNAL ? (uint64_t)(*(const int *)field) : *(const uint64_t *)field;
        if (number != 0) sink_format(sink, "%s=%llu ", flag->name, (unsigned long long)number);
    } else if (*(char *const *)field != NULL && **(char *const *)field == '\0') {
        sink_format(sink, "%s ", flag->name);
    } else if (*(char *const *)field != NULL) {
        sink_format(sink, "%s=\"", flag->name);
        for (const char *byte = *(char *const *)field; *byte != '\0'; byte++) {
            if (*byte == '"' || *byte == '\\') sink_byte(sink, '\\');
            sink_byte(sink, *byte);
        }
        sink_text(sink, "\" ");
    }
}

char *options_write_text(const Options *options) {
    SinkMemory memory = {0};
    Sink sink;
    sink_to_memory(&sink, &memory);
    for (const Flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
        write_flag(&sink, flag, (const char *)options + flag->offset);
    }
    if (sink_flush(&sink) == 0) return memory.bytes != NULL ? memory.bytes : strdup("");
    free(memory.bytes);
    return NULL;
}

static bool check_profile(const ProfileOptions *profile, const char *kind, OptionsError *error) {
    // If the value is left out, the flag takes the script's name, and the profile would replace the script.
    if (profile->name != NULL && save_has_extension(profile->name, ".lua")) {
        return refuse(error, "--%s-prof-name needs a name for the profile, not the script '%.*s'", kind,
                      MAX_QUOTED_BYTES, profile->name);
    }
    if (options_write_files(profile)) return true;
    const char *unused_flag = profile->name != NULL ? "name" : profile->folder != NULL ? "dir" : NULL;
    if (profile->interval != 0 && profile->top_count == 0) unused_flag = "interval";
    return unused_flag == NULL || refuse(error, "--%s-prof-%s must be used with --%s-prof", kind, unused_flag, kind);
}

static bool asks_for_server(const ServerOptions *servers) {
    return servers->inspect != NULL || servers->inspect_wait != NULL || servers->inspect_break != NULL ||
           servers->pprof != NULL;
}

// A native flag needs no other, unless it is there for another flag's recordings and no file has been named.
static bool is_implied(const ProfileOptions *profile, bool is_native, bool has_server) {
    if (!is_native || options_write_files(profile)) return false;
    return profile->name != NULL || profile->folder != NULL || (profile->top_count == 0 && !has_server);
}

static bool is_recorded(const ProfileOptions *profile) {
    return options_write_files(profile) || profile->top_count != 0;
}

bool options_check(Options *options, OptionsError *error) {
    bool has_server = asks_for_server(&options->servers);
    if (options->servers.allowed_hosts != NULL && !has_server) {
        return refuse(error, "--inspect-allow-host must be used with --inspect or --pprof");
    }
    options->cpu.is_enabled |= is_implied(&options->cpu, options->cpu_is_native, has_server);
    options->heap.is_enabled |= is_implied(&options->heap, options->heap_is_native, has_server);
    if (!is_recorded(&options->heap)) options->heap.is_enabled = options->heap_shows_peak;
    if (options->cpu_splits_lines && !is_recorded(&options->cpu))
        return refuse(error, "--cpu-prof-lines must be used with --cpu-prof");
    if (options->heap_counts_allocated && !is_recorded(&options->heap))
        return refuse(error, "--heap-prof-allocated must be used with --heap-prof");
    if (options->heap_shows_peak && options->heap_counts_allocated)
        return refuse(error, "--heap-prof-peak cannot be used with --heap-prof-allocated");
    return check_profile(&options->cpu, "cpu", error) && check_profile(&options->heap, "heap", error) &&
           check_profile(&options->wait, "wait", error);
}

bool options_need_session(const Options *options) {
    return is_recorded(&options->cpu) || is_recorded(&options->heap) || is_recorded(&options->wait) ||
           options->snapshot_signal != 0 || options->coverage != NULL || asks_for_server(&options->servers);
}

bool options_take_signal(const Options *options, int signal_number) {
    return signal_number == options->cpu.signal || signal_number == options->heap.signal ||
           signal_number == options->wait.signal || signal_number == options->snapshot_signal;
}

bool options_copy(Options *copy, const Options *options) {
    *copy = *options;
    bool has_memory = true;
    for (const Flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
        char **text = field_of(copy, flag);
        if (holds_text(flag) && *text != NULL && (*text = strdup(*text)) == NULL) has_memory = false;
    }
    if (!has_memory) options_release(copy);
    return has_memory;
}

void options_release(Options *options) {
    for (const Flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
        if (holds_text(flag)) free(*(char **)field_of(options, flag));
    }
    *options = (Options){0};
}

void options_print_help(FILE *output) {
    enum { FLAG_WIDTH = 28 };
    fputs("Profiler flags:\n", output);
    for (const Flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
        fprintf(output, "  %s%-*s%s\n", flag->name, FLAG_WIDTH - (int)strlen(flag->name), flag->value_name, flag->help);
    }
}
