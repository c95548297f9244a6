/// Tycho's profiler, for programs that embed the VM.
///
///     Tycho_StartProfiling(L, "load", NULL);
///     load_level(L);
///     TychoCpuProfile *profile;
///     if (Tycho_StopProfiling(L, "load", &profile) == TYCHO_OK) {
///         Tycho_SaveCpuProfile(profile, "load.cpuprofile");
///         Tycho_DeleteCpuProfile(profile);
///     }
///
/// These rules hold unless a function says otherwise:
///   - Call a function that takes `L` on the thread that runs `L`. Any coroutine of the state will do, and states are
///     independent of each other.
///   - No function raises a Lua error or exits. The profiler's memory comes from malloc, not from the state.
///   - An options struct starts with its own size, and a field left at zero takes its default:
///     `TychoCpuOptions options = {.size = sizeof options};`. A NULL pointer means all the defaults.
///   - Structs that Tycho returns by pointer are read-only, and may gain fields at their end; but not the four that are
///     stored in arrays or inside other structs: TychoLineTicks, TychoHeapCounts, TychoTraceEntry and
///     TychoTraceAnnotation. Enums may gain values.
///   - In the path of a file to save, `${pid}` stands for the process id.
///   - A call that fails for lack of memory or of a thread can be tried again. A recording that runs out of memory
///     continues, and its summary counts what it lost. docs/reference.md gives the most memory that one can take.
///   - Times are microseconds on the system's monotonic clock. Lines count from 1; 0 means unknown.
#ifndef TYCHO_H
#define TYCHO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "lua.h"

#define TYCHO_API LUA_API

// ---- Statuses -------------------------------------------------------------------------------------------------------

typedef enum TychoStatus {
    TYCHO_OK = 0,
    TYCHO_ERROR_OUT_OF_MEMORY,
    TYCHO_ERROR_INVALID_ARGUMENT,    ///< a NULL that is not allowed, an option out of range, or a wrong `size`
    TYCHO_ERROR_ALREADY_PROFILING,   ///< a recording with that title is running
    TYCHO_ERROR_NOT_PROFILING,       ///< no recording with that title is running
    TYCHO_ERROR_TOO_MANY_RECORDINGS, ///< TYCHO_MAX_RECORDINGS are running
    TYCHO_ERROR_NO_THREAD,           ///< the system refused to start a thread
    TYCHO_ERROR_IO,                  ///< a file could not be written; errno says why
    TYCHO_ERROR_CANNOT_LISTEN,       ///< a server could not be opened; errno says why
    TYCHO_ERROR_ALREADY_LISTENING,   ///< the state is on such a server
    TYCHO_ERROR_NO_INSPECTOR,        ///< libuv or cJSON was missing when Tycho was built, or is now
    TYCHO_ERROR_NOT_SUPPORTED,       ///< this system cannot give native frames
} TychoStatus;

/// Returns a short description in static memory. Any thread may call it.
TYCHO_API const char *Tycho_StatusMessage(TychoStatus status);

/// Describes this thread's latest failure to save a file: "cannot write 'out/a.svg': Permission denied".
TYCHO_API const char *Tycho_GetSaveError(void);

/// Takes the next piece of a text, which may end anywhere. Returns false to stop the writing. It must not use the
/// state.
typedef bool (*TychoWriter)(void *data, const char *bytes, size_t length);

// ---- Flags ----------------------------------------------------------------------------------------------------------

/// Applies the `tycho` command's profiler flags to this state, as in "--cpu-prof --cpu-prof-dir=/tmp/profiles". The
/// files are written at lua_close, or when the process ends first. `flags` is read as TYCHO_OPTIONS is, and NULL means
/// none, so a host that wants to honour that variable passes `getenv("TYCHO_OPTIONS")`.
///
/// Returns TYCHO_OK; TYCHO_ERROR_INVALID_ARGUMENT for a wrong flag; TYCHO_ERROR_IO for a folder that cannot be
/// written; TYCHO_ERROR_ALREADY_PROFILING if the state has flags already; TYCHO_ERROR_NO_THREAD; or
/// TYCHO_ERROR_OUT_OF_MEMORY. A failure also prints one line on stderr that names the cause. If only --inspect or
/// --pprof fails, the status is that of Tycho_StartInspector, and the other flags hold. The flags --preload-modules,
/// --jitless, --jit-threshold and --perf-basic-prof start no recording, and do not count as having flags.
/// --hash-seed comes too late for a state that exists, and is refused.
TYCHO_API TychoStatus Tycho_ApplyOptions(lua_State *L, const char *flags);

// ---- Machine code ---------------------------------------------------------------------------------------------------

/// Sets how many calls, and turns of its loops, a function takes before it is compiled to machine code. The default is
/// 10,000. With 0, as with --jitless, the state only interprets: any machine code is dropped at once, and a state that
/// has made none never maps executable memory. It may be called at any time.
///
/// Returns TYCHO_OK; or, unless `threshold` is 0, TYCHO_ERROR_NOT_SUPPORTED in a build without the native-code tier or
/// once the system has refused executable memory.
TYCHO_API TychoStatus Tycho_SetJitThreshold(lua_State *L, uint32_t threshold);

// ---- Frames ---------------------------------------------------------------------------------------------------------

typedef enum TychoFrameKind {
    TYCHO_FRAME_LUA,
    TYCHO_FRAME_NATIVE,  ///< a C function, built in or not
    TYCHO_FRAME_SPECIAL, ///< (root), (program), (idle), (garbage collector), (truncated) and the like
    TYCHO_FRAME_MACHINE, ///< a C or C++ function that was found on the C stack, by a recording with `native`
    TYCHO_FRAME_ZONE,    ///< a zone of the frame tracer
} TychoFrameKind;

/// A file of machine code: the program, or a shared library. It is valid until the process ends.
typedef struct TychoLibrary {
    const char *path;
    const char *build_id;   ///< in hexadecimal, or ""
    uintptr_t load_address; ///< what was added to the file's own addresses, when it was first seen
    uint64_t code_start;    ///< its code lies between these two of the file's own addresses
    uint64_t code_end;
    uint64_t code_file_offset; ///< where `code_start` is in the file
} TychoLibrary;

/// A function as every profile shows it. Code that is loaded again has the same frame, and a frame outlives its code:
/// it is valid until lua_close. Its texts are Lua's bytes, and need not be UTF-8.
typedef struct TychoFrame {
    uint32_t id; ///< small, and unique within the state
    TychoFrameKind kind;
    const char *name;   ///< "Account:deposit", "string.format", "(anonymous)", "(main chunk)"; never empty
    const char *url;    ///< a file's absolute path, or else the chunk's name; "" unless it is a Lua function
    uint32_t script_id; ///< one for each chunk, from 1; 0 unless it is a Lua function
    int32_t line;       ///< where it is defined; 1 for a main chunk
    int32_t column;     ///< from 0
    bool shares_line;   ///< another function of its chunk, with the same name, begins on that line
    /// Tells it from the chunk's other functions of that name, however lines move: "(in visitors)", "#2"; or NULL.
    const char *qualifier;
    /// These are for TYCHO_FRAME_MACHINE. Its `url` and `line` are those of its source, if the library has debug
    /// information, and otherwise the library's path and 0. Without a symbol it is named "libexpat.so.1+0x4a30".
    const TychoLibrary *library; ///< NULL for other frames, and for code that is in no file
    uint64_t library_offset;     ///< of the function's machine code, or of the function that it is inlined in
} TychoFrame;

/// Returns the text of the chunk at `url` in memory from malloc, which Tycho frees, or NULL if it is not known. It is
/// called on whichever thread writes a report, and must not use the state. If a call on another thread blocks for 2
/// seconds, lua_close goes on without it, so the `data` of a callback that can block must outlive the state.
typedef char *(*TychoSourceCallback)(void *data, const char *url, size_t *out_length);

/// Lets reports quote the source of chunks that are not files, such as those from an archive. NULL removes the
/// callback.
///
/// Returns TYCHO_OK or TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_SetSourceCallback(lua_State *L, TychoSourceCallback callback, void *data);

/// Names the C function at `index` in profiles, as in "World:update". Each closure has a name of its own. A binding
/// library needs this only where Tycho cannot find a name. It starts no profiler, and the program sees no change, not
/// even in error messages. Up to 159 bytes of `name` are copied, and each different name is kept until lua_close.
///
/// Returns TYCHO_OK; TYCHO_ERROR_INVALID_ARGUMENT for another kind of value or an empty name; or
/// TYCHO_ERROR_OUT_OF_MEMORY, also past a million names.
TYCHO_API TychoStatus Tycho_NameFunction(lua_State *L, int index, const char *name);

/// Likewise names a class, for heap snapshots and for its methods in profiles. The value at `index` is a metatable, for
/// all the objects that have it; or a full userdata, for that one alone. Name a metatable before its methods run.
TYCHO_API TychoStatus Tycho_NameUserdata(lua_State *L, int index, const char *name);

// ---- Recording CPU profiles -----------------------------------------------------------------------------------------

enum { TYCHO_MAX_RECORDINGS = 100, TYCHO_MAX_DEPTH = 4096 };

typedef struct TychoCpuProfile TychoCpuProfile;

typedef struct TychoCpuOptions {
    size_t size;
    /// The mean time between samples, rounded up to a multiple of the state's base interval. The default is 1000.
    uint32_t interval_microseconds;
    /// A deeper stack keeps both its ends, with (truncated) between. The default is 256, and the most TYCHO_MAX_DEPTH.
    uint32_t max_depth;
    /// Samples past this many are counted in the tree, but not stored. By default, each time that two million are
    /// stored, every second one is discarded and the rate of storing is halved, so they still cover the whole time.
    size_t max_samples;
    /// Only this coroutine's time gets a stack; the rest goes to (other coroutines). Keep it alive meanwhile.
    lua_State *coroutine;
    /// Gives a function one node for each line that calls it.
    bool split_by_calling_line;
    /// Names a Lua function "deposit" instead of "Account:deposit".
    bool plain_names;
    /// Makes the gaps between samples equal, instead of random, and has the sampler busy-wait before each. That keeps
    /// intervals of under 100 microseconds regular, and uses a whole core.
    bool precise_timing;
    uint8_t reserved[5]; ///< ignored
    /// Puts the frames of C and C++ functions among Lua's. The default interval is then 4000, and the least 1000.
    bool is_native;
} TychoCpuOptions;

/// Starts a recording called `title`, beside any others. NULL is the same as "". It starts the process's sampler thread
/// if none is running. The debug hook is not used, and no wait is interrupted. The host's signals stay its own.
///
/// Returns TYCHO_OK, TYCHO_ERROR_ALREADY_PROFILING, TYCHO_ERROR_TOO_MANY_RECORDINGS, TYCHO_ERROR_INVALID_ARGUMENT,
/// TYCHO_ERROR_NO_THREAD, TYCHO_ERROR_NOT_SUPPORTED or TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_StartProfiling(lua_State *L, const char *title, const TychoCpuOptions *options);

/// Ends the recording called `title`, or the latest one if `title` is NULL or empty.
///
/// `*out_profile` stays valid until Tycho_DeleteCpuProfile or lua_close, and any thread may read it. On failure it is
/// NULL. If `out_profile` itself is NULL, the profile is kept for Tycho_GetCpuProfile.
///
/// Returns TYCHO_OK; TYCHO_ERROR_NOT_PROFILING if there is no such recording; or TYCHO_ERROR_OUT_OF_MEMORY, in which
/// case recording continues and the call can be retried.
TYCHO_API TychoStatus Tycho_StopProfiling(lua_State *L, const char *title, TychoCpuProfile **out_profile);

/// Adds a sample of the present stack to every recording. Returns TYCHO_OK, or TYCHO_ERROR_NOT_PROFILING if none runs.
TYCHO_API TychoStatus Tycho_CollectSample(lua_State *L);

/// While `is_idle`, ticks count as (idle) even if the thread is busy, as it is when it spins until the next frame.
///
/// Returns TYCHO_OK or TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_SetIdle(lua_State *L, bool is_idle);

/// Sets the base interval, which is 1 at first. Recordings that start from now on round their intervals up to a
/// multiple of it.
///
/// Returns TYCHO_OK, TYCHO_ERROR_INVALID_ARGUMENT for 0, or TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_SetBaseInterval(lua_State *L, uint32_t microseconds);

/// Returns the greatest common divisor of the intervals of the state's running recordings, or 0 if there are none.
TYCHO_API uint32_t Tycho_GetSamplerInterval(lua_State *L);

// ---- Finished CPU profiles ------------------------------------------------------------------------------------------

/// Counts the profiles that Tycho_StopProfiling has made and that have not been deleted.
TYCHO_API size_t Tycho_CountCpuProfiles(lua_State *L);

/// Returns one of those, the oldest at index 0, or NULL past the last.
TYCHO_API TychoCpuProfile *Tycho_GetCpuProfile(lua_State *L, size_t index);

/// Frees a profile; NULL is allowed. Any thread may call it, before lua_close, which deletes the rest.
TYCHO_API void Tycho_DeleteCpuProfile(TychoCpuProfile *profile);

TYCHO_API void Tycho_DeleteAllCpuProfiles(lua_State *L);

/// Writes the profile in the format that the extension of `path` names: .pprof, .folded, .svg, .txt, or else DevTools'
/// .cpuprofile. Missing folders are made, and no half-written file is left under that name. Any thread may call it.
///
/// Returns TYCHO_OK, TYCHO_ERROR_IO, TYCHO_ERROR_INVALID_ARGUMENT or TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_SaveCpuProfile(const TychoCpuProfile *profile, const char *path);

/// Writes the `top` hottest functions and lines, and the hot lines whose inline caches gave up, as --cpu-top prints
/// them. A `top` of 0 means 10, and a NULL `dumper` means stderr. Any thread may call it.
///
/// Returns TYCHO_OK, TYCHO_ERROR_INVALID_ARGUMENT, TYCHO_ERROR_OUT_OF_MEMORY, or TYCHO_ERROR_IO if writing failed.
TYCHO_API TychoStatus Tycho_DumpCpuReport(const TychoCpuProfile *profile, uint32_t top, TychoWriter dumper, void *data);

typedef struct TychoCpuSummary {
    const char *title;
    int64_t start_microseconds;
    int64_t end_microseconds;
    uint32_t interval_microseconds; ///< after rounding
    uint32_t node_count;
    size_t sample_count; ///< those stored
    size_t cache_site_count;
    uint64_t tick_count;          ///< all that the tree counts
    uint64_t dropped_tick_count;  ///< those whose stack was lost to a full buffer or table; they are under (dropped)
    uint64_t dropped_event_count; ///< likewise, reports from inline caches
} TychoCpuSummary;

typedef struct TychoLineTicks {
    int32_t line;
    uint64_t ticks;
    int64_t microseconds;
    int64_t cpu_microseconds; ///< of those, the time of the ticks in which the thread had a processor
} TychoLineTicks;

/// A function, as reached by one path of calls. Ids run from 1, the root, and a parent's is lower than its children's.
/// Each tick is one sample, and counts for the time since the tick before.
typedef struct TychoCpuNode {
    uint32_t id;
    uint32_t parent_id; ///< these three are 0 where there is none
    uint32_t first_child_id;
    uint32_t next_sibling_id;
    const TychoFrame *frame;
    int32_t calling_line; ///< in the parent, with `split_by_calling_line`; else 0
    uint32_t line_count;
    const TychoLineTicks *lines; ///< the node's own ticks, by rising line
    uint64_t self_ticks;
    uint64_t total_ticks;
    int64_t self_microseconds;
    int64_t total_microseconds;
    int64_t self_cpu_microseconds; ///< as for a line
    const char *deoptimize_reason; ///< from one of the function's cache sites, or NULL
    /// A C function's own ticks, by rising line of the nearest Lua function above it. A Lua function has none. A
    /// machine frame has the same ticks in `lines` too, where its source is known.
    const TychoLineTicks *caller_lines;
    uint32_t caller_line_count;
} TychoCpuNode;

typedef struct TychoCpuSample {
    int64_t microseconds; ///< never less than the one before
    uint32_t node_id;     ///< the innermost
    int32_t line;
} TychoCpuSample;

/// A line whose inline caches missed during the recording. A line has one of these for each reason.
typedef struct TychoCacheSite {
    const TychoFrame *frame;
    int32_t line;
    bool gave_up;       ///< the cache missed too often, and has stopped updating
    const char *reason; ///< such as "a second table shape"
    uint64_t count;
} TychoCacheSite;

/// Any thread may call these four. What they return lives as long as the profile, and is NULL when out of range.
TYCHO_API const TychoCpuSummary *Tycho_GetCpuSummary(const TychoCpuProfile *profile);
TYCHO_API const TychoCpuNode *Tycho_GetCpuNode(const TychoCpuProfile *profile, uint32_t id);
TYCHO_API const TychoCpuSample *Tycho_GetCpuSample(const TychoCpuProfile *profile, size_t index);
TYCHO_API const TychoCacheSite *Tycho_GetCacheSite(const TychoCpuProfile *profile, size_t index);

// ---- Recording heap profiles ----------------------------------------------------------------------------------------

typedef struct TychoHeapProfile TychoHeapProfile;

typedef struct TychoHeapOptions {
    size_t size;
    /// The mean number of bytes allocated between samples. The default is 524288; 1 records every allocation exactly.
    uint64_t interval_bytes;
    /// A deeper stack keeps both its ends, with (truncated) between. The default is 256, and the most TYCHO_MAX_DEPTH.
    uint32_t max_depth;
    /// How many frames the stack table holds; stacks that begin alike share theirs. If a stack does not fit, its
    /// allocations are counted under (dropped). The default is 262144.
    uint32_t stack_table_size;
    /// Makes the choice of samples repeatable. The default differs from run to run.
    uint64_t seed;
    /// Shows all that was allocated, to find what makes garbage, instead of what is still live.
    bool shows_allocated;
    uint8_t reserved[7]; ///< ignored
    /// Shows what was live when the heap was largest, instead of what is live now. Not with `shows_allocated`. The
    /// default interval is then 65536.
    bool shows_peak;
    /// Also samples malloc, its relatives and operator new, on every thread, and puts C frames in the stacks.
    bool is_native;
} TychoHeapOptions;

/// Starts a heap recording called `title`, beside any others; CPU recordings have titles of their own. NULL is the
/// same as "". It sees what the state allocates from now on; and only with `is_native`, what C code takes from malloc.
///
/// Returns TYCHO_OK, TYCHO_ERROR_ALREADY_PROFILING, TYCHO_ERROR_TOO_MANY_RECORDINGS, TYCHO_ERROR_INVALID_ARGUMENT or
/// TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_StartHeapProfiling(lua_State *L, const char *title, const TychoHeapOptions *options);

/// Makes a profile of the heap recording called `title`, or of the latest one if `title` is NULL or empty. The
/// recording continues. What is live is decided by marking the whole heap; that runs no finalizer and clears no weak
/// entry.
///
/// `*out_profile` stays valid until Tycho_DeleteHeapProfile or lua_close, and any thread may read it. On failure it is
/// NULL.
///
/// Returns TYCHO_OK, TYCHO_ERROR_NOT_PROFILING, TYCHO_ERROR_INVALID_ARGUMENT or TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_ReadHeapProfile(lua_State *L, const char *title, TychoHeapProfile **out_profile);

/// Like Tycho_ReadHeapProfile, but on success the recording ends. If `out_profile` is NULL, no profile is made.
TYCHO_API TychoStatus Tycho_StopHeapProfiling(lua_State *L, const char *title, TychoHeapProfile **out_profile);

/// Empties a heap recording, its stack table included, as if it had just started. `title` is as above.
///
/// Returns TYCHO_OK or TYCHO_ERROR_NOT_PROFILING.
TYCHO_API TychoStatus Tycho_ClearHeapProfiling(lua_State *L, const char *title);

/// Labels what any coroutine of the state allocates from now on with `tag`, such as "physics". NULL or "" is no tag.
/// The text is copied. Tags past the state's first 4096, or 1 MiB, count as "(other tags)".
///
/// Returns TYCHO_OK or TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_SetAllocationTag(lua_State *L, const char *tag);

/// Returns the present tag, or "". It is valid until lua_close.
TYCHO_API const char *Tycho_GetAllocationTag(lua_State *L);

// ---- Finished heap profiles -----------------------------------------------------------------------------------------

/// Frees a profile; NULL is allowed. Any thread may call it, before lua_close, which deletes the rest.
TYCHO_API void Tycho_DeleteHeapProfile(TychoHeapProfile *profile);

/// As Tycho_SaveCpuProfile, with DevTools' .heapprofile for any other extension.
TYCHO_API TychoStatus Tycho_SaveHeapProfile(const TychoHeapProfile *profile, const char *path);

/// These are estimates, scaled up from the samples. At an interval of 1 they are exact. A resize is a free and an
/// allocation. Garbage counts as freed even if it has not been collected yet, so `allocations - frees` blocks are live.
typedef struct TychoHeapCounts {
    uint64_t allocations;
    uint64_t frees;
    uint64_t allocated_bytes;
    uint64_t live_bytes;
} TychoHeapCounts;

/// Where a block is. Each is counted under one kind.
typedef enum TychoMemoryKind {
    TYCHO_MEMORY_LUA,      ///< the state's own heap. In a native recording its stacks start with (Lua heap)
    TYCHO_MEMORY_NATIVE,   ///< from malloc; its stacks start with (native heap)
    TYCHO_MEMORY_EXTERNAL, ///< what the host has declared for a userdata; its stacks start with (external memory)
} TychoMemoryKind;

typedef struct TychoHeapSummary {
    const char *title;
    int64_t start_microseconds;
    int64_t end_microseconds;
    uint64_t interval_bytes;
    bool shows_allocated;
    /// The state's thread was busy elsewhere and could not mark the heap, so garbage not yet collected counts as live.
    bool may_include_garbage;
    uint32_t node_count;
    size_t sample_count;
    size_t site_count;
    uint32_t unique_stack_count;
    uint64_t dropped_stack_count; ///< samples whose stack did not fit; they are under (dropped)
    uint64_t lost_sample_count;   ///< samples that there was no memory to track; they count as freed
    TychoHeapCounts total;
    /// If the heap was not marked: when the last collection ended, or 0 if none has during the recording. What is live
    /// is then as of that time, and what has been allocated since counts as freed.
    int64_t collected_microseconds;
    uint64_t uncollected_bytes; ///< how much of the latter has not really been freed
    bool collection_was_minor;  ///< so it has left older garbage
    bool shows_peak;            ///< so "live" means live at the peak, throughout the profile
    bool is_native;
    int64_t peak_microseconds; ///< when the peak was; this and the next are 0 without `shows_peak`
    uint64_t peak_bytes;       ///< its size. Lua's part is exact, and includes what is older than the recording
    TychoHeapCounts lua;       ///< these three add up to `total`
    TychoHeapCounts native;
    TychoHeapCounts external;
    /// If the recording is not native and the process is far larger than Lua's heap: by about how much. Otherwise 0.
    uint64_t unseen_bytes;
} TychoHeapSummary;

/// A function, as reached by one path of calls. Ids run from 1, the root, and a parent's is lower than its children's.
/// A node has the same id in every profile of a recording, until that is cleared.
typedef struct TychoHeapNode {
    uint32_t id;
    uint32_t parent_id; ///< these three are 0 where there is none
    uint32_t first_child_id;
    uint32_t next_sibling_id;
    const TychoFrame *frame;
    bool is_builtin;      ///< a C function, such as string.rep, rather than Lua code
    uint64_t self_bytes;  ///< live, or with `shows_allocated`, allocated
    uint64_t total_bytes; ///< likewise, with its descendants
    TychoHeapCounts self;
} TychoHeapNode;

/// A sampled block that is still live.
typedef struct TychoHeapSample {
    uint64_t ordinal; ///< from 1, in order of allocation, which is also the samples' order
    uint32_t node_id;
    uint64_t bytes;        ///< the block's own size
    uint64_t scaled_bytes; ///< the estimated bytes of all the blocks that it represents
    TychoMemoryKind memory;
} TychoHeapSample;

/// A stack, as a list from its innermost frame outwards.
typedef struct TychoStack {
    const TychoFrame *frame;
    int32_t line;                    ///< the line that the function had reached
    const struct TychoStack *caller; ///< NULL after the outermost
} TychoStack;

/// A row of the allocation report: one stack under one tag. Rows are sorted by falling `bytes`.
typedef struct TychoAllocationSite {
    const TychoStack *stack; ///< never NULL; (program) if the host allocated
    const char *tag;         ///< "" if there was none
    uint32_t node_id;
    uint64_t bytes; ///< live, or with `shows_allocated`, allocated
    TychoHeapCounts counts;
    TychoMemoryKind memory;
} TychoAllocationSite;

/// Any thread may call these four. What they return lives as long as the profile, and is NULL when out of range.
TYCHO_API const TychoHeapSummary *Tycho_GetHeapSummary(const TychoHeapProfile *profile);
TYCHO_API const TychoHeapNode *Tycho_GetHeapNode(const TychoHeapProfile *profile, uint32_t id);
TYCHO_API const TychoHeapSample *Tycho_GetHeapSample(const TychoHeapProfile *profile, size_t index);
TYCHO_API const TychoAllocationSite *Tycho_GetAllocationSite(const TychoHeapProfile *profile, size_t index);

typedef struct TychoAllocationReportOptions {
    size_t size;
    /// How many lines, and how many stacks, to show before the total. The default is 10.
    uint32_t top;
    /// Takes the report instead of stderr.
    TychoWriter dumper;
    /// Each of these, if set, writes a C string to show in place of a tag or a size, as snprintf would.
    void (*format_tag)(void *data, const char *tag, char *out, size_t out_size);
    void (*format_size)(void *data, uint64_t bytes, char *out, size_t out_size);
    /// For all three.
    void *data;
} TychoAllocationReportOptions;

/// Writes the allocation report, as --heap-top prints it. Any thread may call it.
///
/// Returns TYCHO_OK, TYCHO_ERROR_INVALID_ARGUMENT, TYCHO_ERROR_OUT_OF_MEMORY, or TYCHO_ERROR_IO if writing failed.
TYCHO_API TychoStatus Tycho_DumpAllocationReport(const TychoHeapProfile *profile,
                                                 const TychoAllocationReportOptions *options);

// ---- External sizes -------------------------------------------------------------------------------------------------

#define TYCHO_MAX_EXTERNAL_BYTES ((uint64_t)1 << 40)

typedef enum TychoExternalKind {
    TYCHO_EXTERNAL_OTHER,  ///< on a GPU, in a mapped file, in a pool: where no heap profile would see it
    TYCHO_EXTERNAL_MALLOC, ///< from malloc or `new`. A recording that samples those counts it there, and not again
} TychoExternalKind;

/// Declares that the full userdata or the table at `index` holds `bytes` outside the Lua heap. That replaces any size
/// that it had, and its class's, so 0 is for an object that has released what it held. The size ends with the object.
///
/// Heap profiles count it as an allocation by the present stack, snapshots as part of the object, and the collector
/// runs sooner; lua_gc's count leaves it out. Like an allocation this may collect, but it runs no finalizer itself.
///
/// Returns TYCHO_OK; TYCHO_ERROR_INVALID_ARGUMENT for another kind of value, past TYCHO_MAX_EXTERNAL_BYTES, or past
/// 2^53 bytes for the whole state; or TYCHO_ERROR_OUT_OF_MEMORY, though never for an object that has a size already.
TYCHO_API TychoStatus Tycho_SetExternalSize(lua_State *L, int index, uint64_t bytes, TychoExternalKind kind);

/// Likewise for each object that has no size of its own, for as long as its metatable is the table at `index`. A change
/// goes through the whole heap for the objects that exist. Later ones count at the stack that sets their metatable,
/// which never fails for this: without the memory to note it, the object goes uncounted.
TYCHO_API TychoStatus Tycho_SetClassExternalSize(lua_State *L, int index, uint64_t bytes, TychoExternalKind kind);

/// Returns what the value at `index` holds, by its own size or its class's; or 0.
TYCHO_API uint64_t Tycho_GetExternalSize(lua_State *L, int index);

/// Returns the sum for the state. As in lua_gc's count, garbage is included until it is freed.
TYCHO_API uint64_t Tycho_CountExternalBytes(lua_State *L);

// ---- Heap snapshots -------------------------------------------------------------------------------------------------

/// Streams every live object and its references to `write`, as DevTools' .heapsnapshot. An object has the same id in
/// every snapshot of its state. No Lua code runs, and nothing is collected.
///
/// Returns TYCHO_OK, TYCHO_ERROR_INVALID_ARGUMENT, TYCHO_ERROR_OUT_OF_MEMORY, or TYCHO_ERROR_IO if `write` returned
/// false.
TYCHO_API TychoStatus Tycho_WriteHeapSnapshot(lua_State *L, TychoWriter write, void *data);

/// Likewise, to a file. Missing folders are made, and no half-written file is left under that name.
TYCHO_API TychoStatus Tycho_SaveHeapSnapshot(lua_State *L, const char *path);

// ---- Wait profiles --------------------------------------------------------------------------------------------------

/// The time that coroutines spend suspended, by the stack at which they yielded. A wait runs from a yield until the
/// coroutine is resumed or closed, and a recording gets the part of it that falls in its own time. The last yield of a
/// coroutine that the program has let go of is no wait, whether or not that has been collected.
typedef struct TychoWaitProfile TychoWaitProfile;

typedef struct TychoWaitOptions {
    size_t size;
    /// Leaves out the waits that are still going on when a profile is made, which spares marking the heap.
    bool finished_only;
} TychoWaitOptions;

/// Starts a wait recording called `title`, beside any others; these have titles of their own. NULL is the same as "".
///
/// Returns TYCHO_OK, TYCHO_ERROR_ALREADY_PROFILING, TYCHO_ERROR_TOO_MANY_RECORDINGS, TYCHO_ERROR_INVALID_ARGUMENT or
/// TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_StartWaitProfiling(lua_State *L, const char *title, const TychoWaitOptions *options);

/// Makes a profile of the wait recording called `title`, or of the latest one if `title` is NULL or empty. The
/// recording continues. If any coroutine is suspended, the heap is marked as for Tycho_ReadHeapProfile.
///
/// `*out_profile` stays valid until Tycho_DeleteWaitProfile or lua_close, and any thread may read it. On failure it is
/// NULL.
///
/// Returns TYCHO_OK, TYCHO_ERROR_NOT_PROFILING, TYCHO_ERROR_INVALID_ARGUMENT or TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_ReadWaitProfile(lua_State *L, const char *title, TychoWaitProfile **out_profile);

/// Like Tycho_ReadWaitProfile, but on success the recording ends. If `out_profile` is NULL, no profile is made.
TYCHO_API TychoStatus Tycho_StopWaitProfiling(lua_State *L, const char *title, TychoWaitProfile **out_profile);

/// Frees a profile; NULL is allowed. Any thread may call it, before lua_close, which deletes the rest.
TYCHO_API void Tycho_DeleteWaitProfile(TychoWaitProfile *profile);

/// As Tycho_SaveCpuProfile.
TYCHO_API TychoStatus Tycho_SaveWaitProfile(const TychoWaitProfile *profile, const char *path);

/// As Tycho_DumpCpuReport, but writes what --wait-top prints.
TYCHO_API TychoStatus Tycho_DumpWaitReport(const TychoWaitProfile *profile, uint32_t top, TychoWriter dumper,
                                           void *data);

typedef struct TychoWaitSummary {
    const char *title;
    int64_t start_microseconds;
    int64_t end_microseconds;
    size_t site_count;
    int64_t waited_nanoseconds; ///< these three are the sums over the sites
    uint64_t wait_count;
    uint64_t unfinished_count;
    uint64_t dropped_count; ///< waits whose stack was lost; they are under (dropped)
    /// Coroutines switched too often to read every stack, so short waits were shared out among the sites by sampling.
    bool is_sampled;
    /// The state's thread was busy elsewhere and could not mark the heap, so abandoned coroutines that have not been
    /// collected count as waiting.
    bool may_include_garbage;
} TychoWaitSummary;

/// The waits at one stack. Sites are sorted by falling time.
typedef struct TychoWaitSite {
    const TychoStack *stack; ///< never NULL; it ends at the coroutine's own function
    int64_t waited_nanoseconds;
    uint64_t wait_count;
    uint64_t unfinished_count; ///< of those, the waits that are still going on
} TychoWaitSite;

/// Any thread may call these two. What they return lives as long as the profile, and is NULL when out of range.
TYCHO_API const TychoWaitSummary *Tycho_GetWaitSummary(const TychoWaitProfile *profile);
TYCHO_API const TychoWaitSite *Tycho_GetWaitSite(const TychoWaitProfile *profile, size_t index);

// ---- Code events ----------------------------------------------------------------------------------------------------

typedef enum TychoCodeLogging {
    TYCHO_LOGGING_LAZY,  ///< the default: a function is looked up when it is first sampled
    TYCHO_LOGGING_EAGER, ///< all are looked up now, and later ones as they load, so that no sample waits for that
} TychoCodeLogging;

/// Returns TYCHO_OK, TYCHO_ERROR_INVALID_ARGUMENT or TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_SetCodeLogging(lua_State *L, TychoCodeLogging logging);

typedef enum TychoCodeEventKind {
    TYCHO_CODE_CREATE,
    TYCHO_CODE_MOVE, ///< a full collection compacted the code space
    TYCHO_CODE_DELETE,
    TYCHO_CODE_DEOPTIMIZE,           ///< an inline cache missed
    TYCHO_CODE_DISABLE_OPTIMIZATION, ///< an inline cache stopped updating
    TYCHO_CODE_REPORT_BUILTIN,       ///< a C function was found in a library

    // These come only through Tycho_SubscribeToAllCodeEvents.
    TYCHO_CODE_COMPILE, ///< a function began to get machine code, of its own or inside a caller's
    TYCHO_CODE_DISCARD, ///< it lost all of that, and may be compiled again
    TYCHO_CODE_GIVE_UP, ///< it is hot, but cannot be compiled
} TychoCodeEventKind;

typedef struct TychoCodeEvent {
    uint64_t id; ///< rises with each event
    TychoCodeEventKind kind;
    uint64_t function_id; ///< one for each compiled function, and never reused; 0 for a C function
    const TychoFrame *frame;
    uintptr_t address; ///< of the bytecode, or of the C function
    size_t bytes;
    uintptr_t previous_address; ///< of a move
    int32_t line;               ///< of an inline cache
    const char *reason;         ///< of an inline cache or of machine code, in static memory; else NULL
} TychoCodeEvent;

/// Runs on the state's thread, perhaps inside the collector, so it must not use the state.
typedef void (*TychoCodeCallback)(void *data, const TychoCodeEvent *event);

/// Replaces the state's subscriber; NULL leaves none. Before this returns, the callback has had TYCHO_CODE_CREATE and
/// TYCHO_CODE_REPORT_BUILTIN for the code that exists. What lua_close frees is not reported.
///
/// Returns TYCHO_OK or TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_SubscribeToCodeEvents(lua_State *L, TychoCodeCallback callback, void *data);

/// The same, with the events about machine code too. The callback also starts with TYCHO_CODE_COMPILE and
/// TYCHO_CODE_GIVE_UP for the functions that are in those states. It must ignore kinds that it does not know, since
/// later releases may add some.
TYCHO_API TychoStatus Tycho_SubscribeToAllCodeEvents(lua_State *L, TychoCodeCallback callback, void *data);

// ---- Stack shots ----------------------------------------------------------------------------------------------------

typedef struct TychoStackShotOptions {
    size_t size;
    /// How many frames tell stacks apart, from the innermost. The default is 5, and the most TYCHO_MAX_DEPTH.
    uint32_t frames;
    /// How many innermost frames to leave out first.
    uint32_t skip;
    /// How many of the site's stacks to print. The default is 3.
    uint32_t top;
    uint32_t reserved; ///< ignored
    /// Counts the frames of C and C++ functions too, as it does anyway under --cpu-prof-native or --heap-prof-native.
    bool is_native;
} TychoStackShotOptions;

/// Counts the present stack as a way of reaching `site`, a name of your choice, which is copied. In a C function that
/// Lua called, that function is frame 1.
///
/// The first shot starts a thread, which prints each site's hottest stacks on stderr once a second. They are printed
/// once more at lua_close, or at exit() if that comes first. A report is dropped if stderr accepts nothing for two
/// seconds. If the thread that took the latest shot ends, the printing pauses until the next shot.
///
/// Returns TYCHO_OK, TYCHO_ERROR_INVALID_ARGUMENT, TYCHO_ERROR_NOT_SUPPORTED or TYCHO_ERROR_OUT_OF_MEMORY; or
/// TYCHO_ERROR_NO_THREAD, in which case the shot still counts towards the last report.
TYCHO_API TychoStatus Tycho_TakeStackShot(lua_State *L, const char *site, const TychoStackShotOptions *options);

/// A stack shot whose site is named after the line that it is on. The other two macros only serve this one.
#define TYCHO_STACK_SHOT(L, options) Tycho_TakeStackShot(L, __FILE__ ":" TYCHO_QUOTE_VALUE(__LINE__), options)
#define TYCHO_QUOTE_VALUE(macro) TYCHO_QUOTE(macro)
#define TYCHO_QUOTE(text) #text

// ---- The frame tracer -----------------------------------------------------------------------------------------------

/// Times every call and collector step in each frame of a game, or each request of a server. In this section a "frame"
/// is one of those, and times are nanoseconds. Use a tracer only on the thread that runs its state. Between frames it
/// costs nothing.
typedef struct TychoTracer TychoTracer;

enum { TYCHO_MAX_TRACED_FRAMES = 100000, TYCHO_MAX_TRACED_ENTRIES = 1 << 24 };

typedef struct TychoTracerOptions {
    size_t size;
    /// How many of the latest frames to keep. The default is 60, and the most TYCHO_MAX_TRACED_FRAMES.
    uint32_t frames;
    /// How many of the slowest frames to keep, however old they get. The default is 0, and the most
    /// TYCHO_MAX_TRACED_FRAMES.
    uint32_t keep_slowest;
    /// How many calls and zones a frame holds. The default is 65536, and the most TYCHO_MAX_TRACED_ENTRIES.
    uint32_t entries;
    /// How many bytes of annotations a frame holds, counting one extra byte for each. The default and the maximum are
    /// those of `entries`.
    uint32_t annotation_bytes;
} TychoTracerOptions;

/// `*out_tracer` stays valid until Tycho_DeleteTracer or lua_close. On failure it is NULL. A state may have several.
///
/// Returns TYCHO_OK, TYCHO_ERROR_INVALID_ARGUMENT or TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_CreateTracer(lua_State *L, const TychoTracerOptions *options, TychoTracer **out_tracer);

/// NULL is allowed.
TYCHO_API void Tycho_DeleteTracer(TychoTracer *tracer);

/// Begins a frame. `label` may be NULL, and is copied. A frame that is still open, say after an error, ends first.
///
/// Returns TYCHO_OK, TYCHO_ERROR_INVALID_ARGUMENT or TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_BeginFrame(TychoTracer *tracer, const char *label);

/// Puts a copy of `text` on the innermost call or zone that began in this frame and is open, or else on the frame.
///
/// Returns TYCHO_OK, TYCHO_ERROR_INVALID_ARGUMENT, or TYCHO_ERROR_NOT_PROFILING between frames.
TYCHO_API TychoStatus Tycho_Annotate(TychoTracer *tracer, const char *text);

/// Opens a zone: a named stretch of time, such as "render", which nests with the calls in each open frame of the state,
/// whichever tracer's that is. `name` is copied. Names past the state's first 4096, or 1 MiB, count as "(other zones)".
///
/// The zone belongs to the running coroutine, and pauses while that is suspended. It may outlast the function that
/// opened it. It ends at the latest with the frame, with its coroutine, or when an error leaves the function it is in.
///
/// Returns TYCHO_OK; TYCHO_ERROR_INVALID_ARGUMENT for an empty name; or TYCHO_ERROR_NOT_PROFILING between frames, where
/// it does nothing. No status needs checking, and Tycho_EndZone may follow any.
TYCHO_API TychoStatus Tycho_BeginZone(lua_State *L, const char *name);

/// Ends the running coroutine's innermost zone called `name`, and those inside it; or with NULL, its innermost zone.
///
/// Returns TYCHO_OK, or TYCHO_ERROR_NOT_PROFILING if no such zone is open.
TYCHO_API TychoStatus Tycho_EndZone(lua_State *L, const char *name);

/// Ends the frame, and whatever is still open in it. `out_seconds` gets its length, and may be NULL.
///
/// Returns TYCHO_OK; TYCHO_ERROR_INVALID_ARGUMENT; TYCHO_ERROR_NOT_PROFILING between frames; or
/// TYCHO_ERROR_OUT_OF_MEMORY, in which case the frame has ended but is not kept.
TYCHO_API TychoStatus Tycho_EndFrame(TychoTracer *tracer, double *out_seconds);

typedef struct TychoTraceReportOptions {
    size_t size;
    /// Leaves out calls that took less than this percentage of their frame. The text report judges the repeated calls
    /// that it folds by their sum.
    double percent_cutoff;
    /// Leaves out calls that took less than this.
    double time_cutoff_microseconds;
} TychoTraceReportOptions;

/// Writes the frames that have ended: as a Chrome trace if `path` ends in .json, and otherwise as a text report.
/// Missing folders are made, and no half-written file is left under that name.
///
/// Returns TYCHO_OK, TYCHO_ERROR_IO, TYCHO_ERROR_INVALID_ARGUMENT or TYCHO_ERROR_OUT_OF_MEMORY.
TYCHO_API TychoStatus Tycho_SaveTrace(const TychoTracer *tracer, const char *path,
                                      const TychoTraceReportOptions *options);

/// Likewise, writes the text report to `dumper`, or on stderr if that is NULL.
TYCHO_API TychoStatus Tycho_DumpTraceReport(const TychoTracer *tracer, const TychoTraceReportOptions *options,
                                            TychoWriter dumper, void *data);

/// A call, a zone or a collector step. A tail call ends its caller's entry. A coroutine's calls and zones end when it
/// yields, and get new entries when it resumes. Entries always nest, so a zone that begins in one call and ends in
/// another comes in several parts.
typedef struct TychoTraceEntry {
    const TychoFrame *function;
    int64_t start_nanoseconds; ///< since its frame began
    int64_t duration_nanoseconds;
    uint32_t depth; ///< from 0
} TychoTraceEntry;

typedef struct TychoTraceAnnotation {
    const TychoTraceEntry *entry; ///< NULL if it is on the frame
    const char *text;
} TychoTraceAnnotation;

typedef struct TychoTracedFrame {
    uint64_t number; ///< from 1
    const char *label;
    int64_t start_nanoseconds;
    int64_t duration_nanoseconds;
    const TychoTraceEntry *entries;          ///< in the order that they began
    const TychoTraceAnnotation *annotations; ///< the frame's own first, and then by entry
    uint32_t entry_count;
    uint32_t annotation_count;
    uint64_t dropped_entry_count; ///< if either is not 0, the frame overflowed, and holds what came first
    uint64_t dropped_annotation_count;
    const bool *is_continued; ///< for each entry, whether it is a later part of a zone
} TychoTracedFrame;

/// Returns a frame that is kept, the oldest at index 0, or NULL past the last. It is valid until the next frame ends.
TYCHO_API const TychoTracedFrame *Tycho_GetTracedFrame(const TychoTracer *tracer, size_t index);

// ---- DevTools and pprof servers -------------------------------------------------------------------------------------

typedef struct TychoInspectorOptions {
    size_t size;
    /// "[host:]port", where the host is an IP address, and port 0 picks a free one; for pprof also "unix:PATH". The
    /// default is 127.0.0.1:9229, or for pprof 127.0.0.1:6060. States that give the same address share a server.
    const char *address;
    /// Names that the Host header may hold besides localhost and IP addresses, separated by commas. The state that
    /// opens a server decides.
    const char *allowed_hosts;
    /// The state's name in chrome://inspect, and its "state" label in pprof.
    const char *title;
    /// Returns only when a DevTools client lets the program run. If a client is still recording at lua_close, the state
    /// stays open until that client disconnects. Not for pprof.
    bool waits;
    uint8_t reserved[7]; ///< ignored
    /// These give `is_native` to the CPU or the heap recordings that either server makes of the state.
    bool native_cpu;
    bool native_heap;
    /// As `waits`, and a client that is debugging then gets a pause at the first line that runs.
    bool pauses;
} TychoInspectorOptions;

/// Lets Chrome DevTools connect to the state, and serves the pprof routes too, from a thread of its own. Whoever
/// connects can run any code in the state, wherever a hook or a finalizer could. The address is printed on stderr.
///
/// Returns TYCHO_OK, TYCHO_ERROR_ALREADY_LISTENING, TYCHO_ERROR_INVALID_ARGUMENT, TYCHO_ERROR_CANNOT_LISTEN,
/// TYCHO_ERROR_NO_INSPECTOR or TYCHO_ERROR_OUT_OF_MEMORY. The last three, and a wrong address, also print the cause.
TYCHO_API TychoStatus Tycho_StartInspector(lua_State *L, const TychoInspectorOptions *options);

/// Likewise, but serves the pprof routes and nothing that can run code.
TYCHO_API TychoStatus Tycho_StartPprofServer(lua_State *L, const TychoInspectorOptions *options);

/// Takes the state off both servers and disconnects its clients, as lua_close does. A server ends with its last state.
TYCHO_API void Tycho_StopInspector(lua_State *L);

/// These return "ws://127.0.0.1:9229/…", and "http://127.0.0.1:6060/debug/pprof/" or "unix:PATH", which are valid
/// while the state is on that server; or NULL.
TYCHO_API const char *Tycho_GetInspectorUrl(lua_State *L);
TYCHO_API const char *Tycho_GetPprofUrl(lua_State *L);

/// The console, snapshots and heap profiles need the state's thread, and get it whenever Lua code runs. A host that
/// may run none for long watches this file descriptor, which is readable while such work waits, and then calls
/// Tycho_ServeInspector. The first call opens it, and it stays open until lua_close. Returns -1 if no server was ever
/// started for the state, if the process is out of descriptors, or on Windows.
TYCHO_API int Tycho_GetInspectorDescriptor(lua_State *L);

/// The same for Windows: the HANDLE of an event that is signalled while such work waits, for WaitForMultipleObjects or
/// MsgWaitForMultipleObjects. Do not reset or close it. Returns NULL if no server was ever started for the state, if
/// the process is out of handles, or on another system.
TYCHO_API void *Tycho_GetInspectorEvent(lua_State *L);

/// Does that work, which may run Lua code. With none waiting it costs a few nanoseconds, so a loop can simply call it.
TYCHO_API void Tycho_ServeInspector(lua_State *L);

/// Pauses as a breakpoint would, if a client is debugging the state, and returns when that client resumes. The client
/// may run Lua code meanwhile. Where no Lua function is running, it returns at once, and the next one pauses.
TYCHO_API void Tycho_Pause(lua_State *L);

// ---- The Lua modules ------------------------------------------------------------------------------------------------

/// Puts `tycho.profiler` and `tycho.inspector` in package.preload, before or after luaL_openlibs, which leaves them
/// out. A script that can require them can write files, and open a server that runs any code, so keep them from a
/// sandbox. The flag --preload-modules does the same. A build without the servers has only the first.
///
/// Returns TYCHO_OK; TYCHO_ERROR_OUT_OF_MEMORY; or TYCHO_ERROR_INVALID_ARGUMENT if a metamethod of package.preload or a
/// hook raises an error.
TYCHO_API TychoStatus Tycho_PreloadModules(lua_State *L);

/// These open one module each, for luaL_requiref or package.preload. Like any C function that Lua calls, they can raise
/// an error. The second always does in a build without the servers.
TYCHO_API int luaopen_tycho_profiler(lua_State *L);
TYCHO_API int luaopen_tycho_inspector(lua_State *L);

#ifdef __cplusplus
}
#endif

#endif
