// Takes and prints stack shots. See stack_shots.h.
#include "profiler/shots/stack_shots.h"

#include "base/clock.h"
#include "base/fork.h"
#include "base/thread.h"
#include "profiler/output/source_location.h"
#include "profiler/output/stream.h"
#include "profiler/output/text.h"
#include "profiler/stacks/stack_capture.h"
#include "profiler/stacks/stack_table.h"
#include "profiler/state/options_struct.h"
#include "profiler/state/profiler.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_FRAMES = 5, DEFAULT_TOP = 3, MAX_SITES = 256, STACK_ENTRIES_PER_SITE = 65536, INDENT = 8 };

// A name that C gave, or else a line of Lua.
typedef struct SiteKey {
    const char *name;
    FrameId frame;
    int32_t line;
} SiteKey;

typedef struct Site {
    SiteKey key; // owns its name
    uint32_t top;
    uint64_t hit_count;
    StackTable *stacks;
    uint64_t *hits; // by StackId
    uint32_t hit_capacity;
} Site;

typedef struct StackShots StackShots;
struct StackShots {
    ProfilerPart part;
    Profiler *profiler;
    StackShots *next; // under `process_lock`

    // The VM thread's own.
    FrameId frames[TYCHO_MAX_DEPTH + 1];
    int32_t lines[TYCHO_MAX_DEPTH + 1];

    // Under the profiler's lock.
    bool has_thread;
    OsThread thread;
    Condition finished;
    bool has_finished; // the last report has been claimed
    uint32_t site_count;
    Site sites[MAX_SITES + 1];
};

// Every state with shots, for a process that exits without closing them. It is taken before a profiler's lock.
static Mutex process_lock;
static StackShots *process_shots;

typedef struct Ranked {
    uint64_t hits;
    StackId stack;
} Ranked;

static int compare_hottest_first(const void *left, const void *right) {
    const Ranked *a = left;
    const Ranked *b = right;
    if (a->hits != b->hits) return a->hits > b->hits ? -1 : 1;
    return a->stack < b->stack ? -1 : 1;
}

static void write_heading(Sink *sink, const WorkingFolder *folder, const FrameTable *frames, const Site *site,
                          size_t count) {
    sink_text(sink, "Stack shot at ");
    if (site->key.name != NULL) {
        text_write_printable(sink, site->key.name, strlen(site->key.name));
    } else if (frame_table_get(frames, site->key.frame)->kind == TYCHO_FRAME_LUA) {
        source_location_write(sink, folder, frame_table_get(frames, site->key.frame), site->key.line);
    } else {
        source_location_write_frame(sink, folder, frame_table_get(frames, site->key.frame), 0);
    }
    sink_format(sink, ": %" PRIu64 " hit%s from %zu stack%s\n", site->hit_count, site->hit_count == 1 ? "" : "s", count,
                count == 1 ? "" : "s");
}

static void write_site(Sink *sink, const WorkingFolder *folder, const FrameTable *frames, const Site *site) {
    Ranked *ranking = malloc(site->hit_capacity * sizeof *ranking);
    if (ranking == NULL) {
        sink_fail(sink, ENOMEM);
        return;
    }
    size_t count = 0;
    for (StackId stack = 0; stack < site->hit_capacity; stack++) {
        if (site->hits[stack] > 0) ranking[count++] = (Ranked){site->hits[stack], stack};
    }
    qsort(ranking, count, sizeof *ranking, compare_hottest_first);
    write_heading(sink, folder, frames, site, count);
    for (size_t i = 0; i < count && i < site->top; i++) {
        sink_format(sink, "  #%zu  %s  (%" PRIu64 ")\n", i + 1,
                    text_percent((double)ranking[i].hits, (double)site->hit_count).text, ranking[i].hits);
        for (StackId stack = ranking[i].stack; stack != STACK_EMPTY;) {
            StackEntry entry = stack_table_get(site->stacks, stack);
            source_location_write_stack_row(sink, folder, INDENT, frame_table_get(frames, entry.frame), entry.line);
            sink_byte(sink, '\n');
            stack = entry.caller;
        }
    }
    free(ranking);
}

static void write_sites(Sink *sink, const void *content) {
    const StackShots *shots = content;
    WorkingFolder folder;
    working_folder_read(&folder);
    for (const Site *site = shots->sites; site < shots->sites + shots->site_count; site++) {
        if (site->hit_count > 0) write_site(sink, &folder, shots->profiler->frames, site);
    }
}

// Called with the profiler's lock, which it lets go of while it prints.
static void print_report(StackShots *shots) {
    SinkMemory report = {0};
    bool is_whole = stream_to_writer(stream_collect, &report, write_sites, shots) == TYCHO_OK;
    mutex_unlock(&shots->profiler->lock);
    Sink sink;
    sink_to_descriptor(&sink, STDERR_FILENO);
    if (is_whole) {
        sink_write(&sink, report.bytes, report.length);
    } else {
        sink_text(&sink, "tycho: cannot print the stack shots: not enough memory\n");
    }
    sink_flush(&sink);
    free(report.bytes);
    mutex_lock(&shots->profiler->lock);
}

static void print_last_report(StackShots *shots) {
    mutex_lock(&shots->profiler->lock);
    if (!shots->has_finished) {
        shots->has_finished = true;
        if (shots->has_thread) {
            // Joined first, so that a report of its own cannot come after the last.
            condition_wake_all(&shots->finished);
            mutex_unlock(&shots->profiler->lock);
            os_thread_join(shots->thread);
            mutex_lock(&shots->profiler->lock);
        }
        print_report(shots);
    }
    mutex_unlock(&shots->profiler->lock);
}

static void *print_every_second(void *argument) {
    StackShots *shots = argument;
    mutex_lock(&shots->profiler->lock);
    while (!shots->has_finished) {
        int64_t deadline = clock_now_nanoseconds() + NANOSECONDS_PER_SECOND;
        while (!shots->has_finished && condition_wait_until(&shots->finished, &shots->profiler->lock, deadline))
            continue;
        if (!shots->has_finished) print_report(shots);
    }
    mutex_unlock(&shots->profiler->lock);
    return NULL;
}

static void lock_process(void) {
    mutex_lock(&process_lock);
}
static void unlock_process(void) {
    mutex_unlock(&process_lock);
}

static void print_all_at_exit(void) {
    lock_process();
    for (StackShots *shots = process_shots; shots != NULL; shots = shots->next) print_last_report(shots);
    unlock_process();
}

static void watch_process(void) {
    static const ForkHandlers fork_handlers = {.lock = lock_process, .unlock = unlock_process};
    fork_join(FORK_STACK_SHOTS, &fork_handlers);
    atexit(print_all_at_exit);
}

static void release_site(Site *site) {
    free((char *)site->key.name);
    stack_table_destroy(site->stacks);
    free(site->hits);
}

static void forget_sites(StackShots *shots) {
    while (shots->site_count > 0) release_site(&shots->sites[--shots->site_count]);
}

static void reset_in_child(ProfilerPart *part) {
    StackShots *shots = (StackShots *)part;
    shots->has_thread = false;
    condition_init(&shots->finished);
    forget_sites(shots);
}

static void destroy_shots(ProfilerPart *part) {
    StackShots *shots = (StackShots *)part;
    lock_process();
    StackShots **link = &process_shots;
    while (*link != shots) link = &(*link)->next;
    *link = shots->next;
    unlock_process();
    print_last_report(shots);
    condition_destroy(&shots->finished);
    forget_sites(shots);
    free(shots);
}

static const PartType part_type = {.destroy = destroy_shots, .reset_in_child = reset_in_child};

static StackShots *open_shots(lua_State *L) {
    static Once once;
    Profiler *profiler = profiler_open(L);
    if (profiler == NULL) return NULL;
    StackShots *shots = (StackShots *)profiler_find_part(profiler, &part_type);
    if (shots != NULL) return shots;
    shots = calloc(1, sizeof *shots);
    if (shots == NULL) return NULL;
    shots->profiler = profiler;
    condition_init(&shots->finished);
    profiler_add_part(profiler, &shots->part, &part_type);
    once_run(&once, watch_process);
    lock_process();
    shots->next = process_shots;
    process_shots = shots;
    unlock_process();
    return shots;
}

static bool is_same_site(SiteKey a, SiteKey b) {
    if (a.name == NULL || b.name == NULL) return a.name == b.name && a.frame == b.frame && a.line == b.line;
    return strcmp(a.name, b.name) == 0;
}

// Returns NULL if there is no memory.
static Site *find_site(StackShots *shots, SiteKey key) {
    for (Site *site = shots->sites; site < shots->sites + shots->site_count; site++) {
        if (is_same_site(site->key, key)) return site;
    }
    if (shots->site_count > MAX_SITES) return &shots->sites[MAX_SITES];
    const char *name = shots->site_count == MAX_SITES ? "(other sites)" : key.name;
    Site site = {.key = {name == NULL ? NULL : strdup(name), key.frame, key.line},
                 .stacks = stack_table_create(STACK_ENTRIES_PER_SITE)};
    if (site.stacks == NULL || (name != NULL && site.key.name == NULL)) {
        release_site(&site);
        return NULL;
    }
    shots->sites[shots->site_count] = site;
    return &shots->sites[shots->site_count++];
}

static bool count_hit(Site *site, StackId stack) {
    if (stack >= site->hit_capacity) {
        uint32_t capacity = 2 * (stack + 1);
        uint64_t *hits = realloc(site->hits, capacity * sizeof *hits);
        if (hits == NULL) return false;
        memset(hits + site->hit_capacity, 0, (capacity - site->hit_capacity) * sizeof *hits);
        site->hits = hits;
        site->hit_capacity = capacity;
    }
    site->hits[stack]++;
    site->hit_count++;
    return true;
}

// Leaves at least one frame in `shots->frames`, and returns how many.
static uint32_t capture(StackShots *shots, lua_State *L, uint32_t frames, uint32_t skip) {
    StackRequest request = {.max_depth = frames, .skip = skip, .keeps_leaf_only = true};
    uint32_t count = stack_capture(shots->profiler->code_map, L, request, shots->frames, shots->lines);
    if (count > 0) return count;
    shots->frames[0] = FRAME_PROGRAM;
    shots->lines[0] = 0;
    return 1;
}

// Without a `name`, the site is the caller's line.
static TychoStatus take_shot(lua_State *L, const char *name, const TychoStackShotOptions *options) {
    TychoStackShotOptions chosen;
    if (!options_struct_read(&chosen, sizeof chosen, options) || chosen.frames > TYCHO_MAX_DEPTH ||
        chosen.skip == UINT32_MAX) {
        return TYCHO_ERROR_INVALID_ARGUMENT;
    }
    StackShots *shots = open_shots(L);
    if (shots == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    SiteKey key = {.name = name};
    if (name == NULL) {
        capture(shots, L, 1, 1);
        key = (SiteKey){NULL, shots->frames[0], shots->lines[0]};
        chosen.skip++;
    }
    uint32_t depth = capture(shots, L, chosen.frames == 0 ? DEFAULT_FRAMES : chosen.frames, chosen.skip);

    mutex_lock(&shots->profiler->lock);
    Site *site = find_site(shots, key);
    bool is_counted =
        site != NULL && count_hit(site, stack_table_add(site->stacks, shots->frames, shots->lines, depth));
    if (is_counted) site->top = chosen.top == 0 ? DEFAULT_TOP : chosen.top;
    TychoStatus status = is_counted ? TYCHO_OK : TYCHO_ERROR_OUT_OF_MEMORY;
    if (is_counted && !shots->has_thread && !shots->has_finished) {
        shots->has_thread = os_thread_start(&shots->thread, "tycho-shots", print_every_second, shots);
        if (!shots->has_thread) status = TYCHO_ERROR_NO_THREAD;
    }
    mutex_unlock(&shots->profiler->lock);
    return status;
}

TychoStatus Tycho_TakeStackShot(lua_State *L, const char *site, const TychoStackShotOptions *options) {
    return site == NULL ? TYCHO_ERROR_INVALID_ARGUMENT : take_shot(L, site, options);
}

TychoStatus stack_shots_take_for_caller(lua_State *L, const TychoStackShotOptions *options) {
    return take_shot(L, NULL, options);
}
