// See malloc_tap.h.
#include "profiler/heap/malloc_tap.h"

#include "base/clock.h"
#include "base/fork.h"
#include "profiler/cpu/host_threads.h"
#include "profiler/cpu/sampler.h"
#include "profiler/heap/heap_lock.h"
#include "profiler/heap/recent_sites.h"
#include "profiler/heap/waiting_stacks.h"
#include "profiler/malloc/malloc_sampler.h"
#include "profiler/stacks/mixed_stack.h"

#include <math.h>
#include <stdlib.h>

// Under the lock, unless it is atomic or never changes.
struct MallocTap {
    MallocTap *next; // oldest first
    MallocTap *next_in_bucket;
    MallocTap *next_host;
    bool is_host; // it takes the samples that are outside Lua
    HeapRecording *recording;
    Profiler *profiler;
    HeapAudience audience;
    MallocSubscription subscription;
    bool has_host_samples;
    WaitingStacks waiting;
    atomic_bool has_waiting;
    _Atomic(const char *) tag_text;
    atomic_uint tag_number;
    RecentSites recent;
    StackPosition positions[]; // the VM thread's scratch, for as many frames as a stack may have
};

enum { HOST_OWNER = 0, BUCKET_COUNT = 1021 };

static MallocTap *first_tap;
static MallocTap *first_host;            // of those that take samples from outside Lua, or still hold some
static MallocTap *buckets[BUCKET_COUNT]; // by the number of their state
static AddressMap owners; // by block: which taps to ask when it is freed, so that a free need not search them all

// States may share a number, at the cost of a search.
static uint32_t number_owner(const lua_State *state) {
    return state != NULL ? (uint32_t)((uintptr_t)state >> 4) | 1 : HOST_OWNER;
}

static MallocTap **find_bucket(uint32_t owner) {
    return &buckets[owner % BUCKET_COUNT];
}

// These two go through a list that has every tap of one owner, and perhaps others.
static MallocTap *find_first_tap(uint32_t owner) {
    return owner == HOST_OWNER ? first_host : *find_bucket(owner);
}

static MallocTap *find_next_tap(const MallocTap *tap, uint32_t owner) {
    return owner == HOST_OWNER ? tap->next_host : tap->next_in_bucket;
}

// ---- Stacks without Lua frames ----

#define ADDRESS_FRAME (1U << 31)

bool malloc_tap_read_address(StackEntry entry, CodeAddress *out) {
    *out = (CodeAddress){.library = entry.frame & ~ADDRESS_FRAME, .offset = (uint32_t)entry.line};
    return (entry.frame & ADDRESS_FRAME) != 0;
}

// `root` is FRAME_ROOT, FRAME_OTHER_THREADS, or FRAME_TRUNCATED where Lua frames are missing.
static uint32_t find_site(HeapRecording *recording, FrameId root, const MachineStack *machine, HeapTag tag,
                          bool waits) {
    // These are the lock's, since malloc may be called on a small stack.
    static FrameId frames[MAX_MACHINE_FRAMES + 2];
    static int32_t lines[MAX_MACHINE_FRAMES + 2];
    uint32_t count = 0;
    if (root != FRAME_ROOT) frames[count++] = root;
    if (machine->is_cut && root != FRAME_TRUNCATED) frames[count++] = FRAME_TRUNCATED;
    lines[0] = lines[1] = 0;

    uint32_t max_depth = recording->options.max_depth;
    for (uint32_t depth = 0; depth < machine->count; depth++) {
        if (machine->count > max_depth && depth == stack_root_frame_count(max_depth)) {
            frames[count] = FRAME_TRUNCATED;
            lines[count++] = 0;
            depth += machine->count - max_depth;
        }
        CodeAddress address = machine->frames[machine->count - 1 - depth].address;
        frames[count] = ADDRESS_FRAME | address.library;
        lines[count++] = (int32_t)address.offset;
    }
    return ledger_find_site(&recording->native.ledger, (HeapStack){frames, lines, count}, tag, waits,
                            &recording->last_site_order);
}

// ---- Inside malloc and free ----

static uint32_t add_sample(HeapRecording *recording, const MallocSample *sample, uint32_t site) {
    NativeHeap *native = &recording->native;
    HeapSample added = {.ordinal = ++recording->last_ordinal, .bytes = sample->bytes, .site = site};
    double weight = heap_recording_sample_weight(recording, sample->bytes);
    uint32_t slot = ledger_add(&native->ledger, sample->block, added, weight);
    if (slot == NO_SLOT) return slot;
    native->live_bytes += weight * (double)sample->bytes;
    if (recording->options.shows_peak && native->live_bytes > native->high.bytes) {
        ledger_release_kept(&native->ledger);
        native->high.bytes = native->live_bytes;
        native->high.ordinal = added.ordinal;
        native->high.microseconds = clock_now_microseconds();
    }
    return slot;
}

static void remove_sample(HeapRecording *recording, MallocBlockId block) {
    NativeHeap *native = &recording->native;
    uint32_t slot = ledger_take(&native->ledger, block);
    if (slot == NO_SLOT) return;
    const HeapSample *sample = &native->ledger.samples[slot];
    native->live_bytes = fmax(native->live_bytes - heap_recording_scale(recording, sample->bytes), 0);
    if (recording->options.shows_peak && sample->ordinal <= native->high.ordinal) {
        ledger_keep(&native->ledger, slot);
    } else {
        ledger_release(&native->ledger, slot);
    }
}

// The stack pointers count too, since they say where the Lua frames go.
static uint64_t hash_c_stack(const MachineStack *machine, HeapTag tag) {
    uint64_t hash = recent_sites_hash(recent_sites_hash(0, tag.number),
                                      (uint64_t)machine->cut_stack_pointer << 1 | machine->is_cut);
    for (const MachineFrame *frame = machine->frames; frame < machine->frames + machine->count; frame++) {
        hash = recent_sites_hash(hash, (uint64_t)frame->address.library << 32 | frame->address.offset);
        hash = recent_sites_hash(hash, (uint64_t)frame->stack_pointer << 1 | frame->calls_own);
    }
    return hash;
}

static void add_state_sample(MallocTap *tap, const MallocSample *sample) {
    HeapRecording *recording = tap->recording;
    HeapTag tag = {tap->tag_text, tap->tag_number};
    uint64_t hash = hash_c_stack(sample->stack, tag);
    uint32_t site = recent_sites_find(&tap->recent, hash);
    if (site == DROPPED_SITE)
        site = recent_sites_add(&tap->recent, hash, find_site(recording, FRAME_TRUNCATED, sample->stack, tag, true));
    bool waits = site != DROPPED_SITE && waiting_stacks_add(&tap->waiting, site, hash, tag, sample->stack);
    if (!waits && site != DROPPED_SITE) site = find_site(recording, FRAME_TRUNCATED, sample->stack, tag, false);
    uint32_t slot = add_sample(recording, sample, site);
    if (waits && slot != NO_SLOT) waiting_stacks_add_sample(&tap->waiting, &recording->native.ledger, slot);
    tap->has_waiting = true;
    observe_request_sample(tap->profiler->observation);
}

static void add_host_sample(MallocTap *tap, const MallocSample *sample, bool runs_lua) {
    HeapRecording *recording = tap->recording;
    FrameId root = runs_lua ? FRAME_ROOT : FRAME_OTHER_THREADS;
    add_sample(recording, sample, find_site(recording, root, sample->stack, (HeapTag){"", NO_TAG}, false));
    tap->has_host_samples = true;
    if (recording->options.shows_peak) observe_request_sample(tap->profiler->observation);
}

static bool give_out(const MallocSample *sample, const lua_State *state, bool runs_lua) {
    uint32_t owner = number_owner(state);
    bool is_taken = false;
    for (MallocTap *tap = find_first_tap(owner); tap != NULL; tap = find_next_tap(tap, owner)) {
        if (state != NULL ? tap->profiler->main_thread != state : !tap->is_host) continue;
        if ((double)tap->recording->options.interval_bytes > sample->max_interval_bytes) continue;
        if (!is_taken && !address_map_put(&owners, sample->block, owner)) {
            tap->recording->native.ledger.lost_count++;
            continue;
        }
        is_taken = true;
        if (state != NULL) {
            add_state_sample(tap, sample);
        } else {
            add_host_sample(tap, sample, runs_lua);
        }
    }
    return is_taken;
}

static bool on_sample(const MallocSample *sample) {
    if (sample->bytes == 0) return false;
    bool runs_lua = false;
    const lua_State *state = host_threads_find_own_call(&runs_lua);
    mutex_lock(&native_heap_lock);
    bool is_taken = give_out(sample, state, runs_lua);
    mutex_unlock(&native_heap_lock);
    return is_taken;
}

static void on_free(MallocBlockId block) {
    mutex_lock(&native_heap_lock);
    uint32_t owner = HOST_OWNER;
    MallocTap *tap = address_map_take(&owners, block, &owner) ? find_first_tap(owner) : NULL;
    for (; tap != NULL; tap = find_next_tap(tap, owner)) remove_sample(tap->recording, block);
    mutex_unlock(&native_heap_lock);
}

// ---- At a poll ----

static uint64_t hash_lua_stack(MallocTap *tap, lua_State *L, FrameId *frames, int32_t *lines) {
    StackRequest request = {.max_depth = tap->recording->options.max_depth};
    uint32_t count = stack_capture_with_positions(tap->profiler->code_map, L, request, frames, lines, tap->positions);
    uint64_t hash = recent_sites_hash(0, count);
    for (uint32_t index = 0; index < count; index++) {
        hash = recent_sites_hash(hash, (uint64_t)frames[index] << 32 | (uint32_t)lines[index]);
        hash = recent_sites_hash(hash, tap->positions[index]);
    }
    return hash;
}

// It lets go of the lock meanwhile.
static uint32_t find_mixed_site(const MallocTap *tap, HeapLock *lock, WaitingStack stack, lua_State *L, FrameId *frames,
                                int32_t *lines) {
    HeapRecording *recording = tap->recording;
    MachineStack machine;
    waiting_stacks_copy_machine(&stack, &machine);
    // In a host whose threads take turns, the poll may come on another thread than the sample, with another Lua stack.
    if (!os_thread_is_current(stack.thread)) return find_site(recording, FRAME_TRUNCATED, &machine, stack.tag, false);
    heap_lock_release(lock);
    StackRequest request = {.max_depth = recording->options.max_depth};
    uint32_t count = mixed_stack_capture(tap->profiler->code_map, L, &machine, request, frames, lines);
    heap_lock_take(lock);
    return ledger_find_site(&recording->native.ledger, (HeapStack){frames, lines, count}, stack.tag, false,
                            &recording->last_site_order);
}

void malloc_tap_add_lua_frames(HeapRecording *recording, lua_State *L, FrameId *frames, int32_t *lines) {
    MallocTap *tap = recording->tap;
    if (tap == NULL || !tap->has_waiting) return;
    HeapLock signals = {.blocks_signals = heap_lock_affords_signals(recording->options.interval_bytes)};
    HeapLock lock = {.takes_native = true};
    heap_lock_take(&signals);
    malloc_sampler_pause();
    uint64_t lua_hash = hash_lua_stack(tap, L, frames, lines);
    heap_lock_take(&lock);
    for (uint32_t index = 0; index < tap->waiting.count; index++) {
        WaitingStack stack = tap->waiting.stacks[index];
        uint64_t hash = recent_sites_hash(recent_sites_hash(lua_hash, stack.hash), os_thread_is_current(stack.thread));
        uint32_t site = recent_sites_find(&tap->recent, hash);
        if (site == DROPPED_SITE)
            site = recent_sites_add(&tap->recent, hash, find_mixed_site(tap, &lock, stack, L, frames, lines));
        tap->waiting.stacks[index].final_site = site;
    }
    waiting_stacks_finish(&tap->waiting, &recording->native.ledger);
    tap->has_waiting = false;
    heap_lock_release(&lock);
    malloc_sampler_resume();
    heap_lock_release(&signals);
}

// ---- Opening and closing ----

static void choose_hosts(void) {
    const Profiler *oldest[HEAP_AUDIENCE_COUNT] = {0};
    first_host = NULL;
    for (MallocTap *tap = first_tap; tap != NULL; tap = tap->next) {
        if (oldest[tap->audience] == NULL) oldest[tap->audience] = tap->profiler;
        tap->is_host = tap->profiler == oldest[tap->audience];
        if (!tap->is_host && !tap->has_host_samples) continue;
        tap->next_host = first_host;
        first_host = tap;
    }
}

static void add_tap(MallocTap *tap) {
    MallocTap **link = &first_tap;
    while (*link != NULL) link = &(*link)->next;
    *link = tap;
    link = find_bucket(number_owner(tap->profiler->main_thread));
    tap->next_in_bucket = *link;
    *link = tap;
    choose_hosts();
}

static void remove_tap(const MallocTap *tap) {
    MallocTap **link = &first_tap;
    while (*link != tap) link = &(*link)->next;
    *link = tap->next;
    link = find_bucket(number_owner(tap->profiler->main_thread));
    while (*link != tap) link = &(*link)->next_in_bucket;
    *link = tap->next_in_bucket;
    choose_hosts();
}

static void lock_for_fork(void) {
    mutex_lock(&native_heap_lock);
}

static void unlock_after_fork(void) {
    mutex_unlock(&native_heap_lock);
}

static TychoStatus prepare(MallocTap *tap) {
    static const ForkHandlers fork_handlers = {lock_for_fork, NULL, unlock_after_fork};
    static const MallocListener listener = {on_sample, on_free};
    HeapRecording *recording = tap->recording;
    if (!machine_stack_prepare()) return TYCHO_ERROR_NOT_SUPPORTED;
    if (sampler_track_state(tap->profiler->main_thread) == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    fork_join(FORK_NATIVE_HEAP, &fork_handlers);
    bool is_sampled = malloc_sampler_subscribe(&tap->subscription, recording->options.interval_bytes, &listener);
    return is_sampled ? TYCHO_OK : TYCHO_ERROR_NOT_SUPPORTED;
}

TychoStatus malloc_tap_open(HeapRecording *recording, Profiler *profiler, HeapAudience audience, HeapTag tag) {
    HeapLedger ledger = {0};
    MallocTap *tap = malloc(sizeof *tap + (recording->options.max_depth + 1) * sizeof *tap->positions);
    if (tap == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    *tap = (MallocTap){.recording = recording,
                       .profiler = profiler,
                       .audience = audience,
                       .tag_text = tag.text,
                       .tag_number = tag.number};
    bool has_memory = ledger_open(&ledger, recording->options.stack_table_size);
    TychoStatus status = has_memory ? prepare(tap) : TYCHO_ERROR_OUT_OF_MEMORY;
    if (status != TYCHO_OK) {
        ledger_close(&ledger);
        free(tap);
        return status;
    }
    HeapLock lock = {.profiler_lock = &profiler->lock, .takes_native = true, .blocks_signals = true};
    heap_lock_take(&lock);
    recording->native.ledger = ledger;
    recording->tap = tap;
    recording->options.is_native = true;
    add_tap(tap);
    heap_lock_release(&lock);
    return TYCHO_OK;
}

void malloc_tap_close(HeapRecording *recording) {
    MallocTap *tap = recording->tap;
    if (tap == NULL) return;
    HeapLock lock = {.takes_native = true, .blocks_signals = true};
    heap_lock_take(&lock);
    remove_tap(tap);
    if (first_tap == NULL) address_map_clear(&owners);
    heap_lock_release(&lock);
    malloc_sampler_unsubscribe(&tap->subscription);
    waiting_stacks_clear(&tap->waiting);
    free(tap);
}

void malloc_tap_clear(HeapRecording *recording) {
    if (recording->tap == NULL) return;
    waiting_stacks_clear(&recording->tap->waiting);
    recording->tap->recent = (RecentSites){0};
}

void malloc_tap_set_tag(HeapRecording *recording, HeapTag tag) {
    if (recording->tap == NULL) return;
    recording->tap->tag_text = tag.text;
    recording->tap->tag_number = tag.number;
}
