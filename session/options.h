// The profiler's flags, from the command line, from TYCHO_OPTIONS or from Tycho_ApplyOptions.
//
// Thread: any; there is no shared state.
// Invariant: a zeroed Options asks for nothing, and owns nothing. A later flag overrides an earlier one.
#ifndef TYCHO_SESSION_OPTIONS_H
#define TYCHO_SESSION_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define OPTIONS_VARIABLE "TYCHO_OPTIONS"

// The flags that --cpu-prof, --heap-prof and --wait-prof have in common. Zero and NULL mean that a flag was not given.
typedef struct ProfileOptions {
    bool is_enabled;   // record the whole run, and write a file
    uint64_t interval; // microseconds, or bytes
    char *folder;
    char *name;
    uint64_t top_count; // rows to print at exit
    int signal;
} ProfileOptions;

// Addresses are NULL if their flag was not given, and "" if it had no value.
typedef struct ServerOptions {
    char *inspect;
    char *inspect_wait;
    char *inspect_break;
    char *pprof;
    char *allowed_hosts;
} ServerOptions;

typedef struct Options {
    ProfileOptions cpu;
    ProfileOptions heap;
    ProfileOptions wait;
    bool cpu_splits_lines;
    bool cpu_is_native;
    bool heap_counts_allocated;
    bool heap_shows_peak;
    bool heap_is_native;
    int snapshot_signal;
    char *coverage; // the file; NULL if the flag was not given, and "" if it had no value
    char *diagnostic_folder;
    ServerOptions servers;
    bool preloads_modules;
    bool is_jitless;
    bool writes_perf_map;
    uint64_t jit_threshold;
    uint64_t hash_seed;
} Options;

static inline bool options_write_files(const ProfileOptions *profile) {
    return profile->is_enabled || profile->signal != 0;
}

// One line, without a prefix or a newline.
typedef struct OptionsError {
    char message[512];
    bool is_out_of_memory; // then the flags themselves may be valid
    bool is_unknown_flag;
    const char *nearest_flag; // to an unknown one, or NULL
} OptionsError;

// Reads one flag. Returns how many words it took: 1, or 2 with `next_word`, which may be NULL; or 0 on an error.
int options_read_flag(Options *options, const char *word, const char *next_word, OptionsError *error);

// Reads flags that are separated by white space. Double quotes group, and within them a backslash escapes,
// except on Windows, whose paths hold backslashes and no quotes.
bool options_read_text(Options *options, const char *text, OptionsError *error);

// Once all are read: refuses a flag that has no effect without another, and a profile that is named like a script.
// A flag that asks for native frames or for the peak turns its profile on, unless something else would use it.
bool options_check(Options *options, OptionsError *error);

// Whether they ask for a recording or a server.
bool options_need_session(const Options *options);

bool options_take_signal(const Options *options, int signal_number);

// Returns text from which options_read_text gets the same options, for the caller to free; or NULL if there is no
// memory.
char *options_write_text(const Options *options);

// Returns false, leaving `copy` zeroed, if there is no memory.
bool options_copy(Options *copy, const Options *options);
void options_release(Options *options);

void options_print_help(FILE *output);

#endif
