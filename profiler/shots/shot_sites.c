// See shot_sites.h.
#include "profiler/shots/shot_sites.h"

#include "profiler/output/source_location.h"
#include "profiler/output/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { STACK_ENTRIES_PER_SITE = 65536, INDENT = 8 };

static void release_site(ShotSite *site) {
    free((char *)site->key.name);
    stack_table_destroy(site->stacks);
    free(site->hits);
    free(site->ranking);
}

void shot_sites_clear(ShotSites *sites) {
    while (sites->count > 0) release_site(&sites->sites[--sites->count]);
}

static bool is_same_site(SiteKey a, SiteKey b) {
    if (a.name == NULL || b.name == NULL) return a.name == b.name && a.frame == b.frame && a.line == b.line;
    return strcmp(a.name, b.name) == 0;
}

ShotSite *shot_sites_find(ShotSites *sites, SiteKey key) {
    for (ShotSite *site = sites->sites; site < sites->sites + sites->count; site++) {
        if (is_same_site(site->key, key)) return site;
    }
    if (sites->count > MAX_SHOT_SITES) return &sites->sites[MAX_SHOT_SITES];
    const char *name = sites->count == MAX_SHOT_SITES ? "(other sites)" : key.name;
    ShotSite site = {.key = {name == NULL ? NULL : strdup(name), key.frame, key.line},
                     .stacks = stack_table_create(STACK_ENTRIES_PER_SITE)};
    if (site.stacks == NULL || (name != NULL && site.key.name == NULL)) {
        release_site(&site);
        return NULL;
    }
    sites->sites[sites->count] = site;
    return &sites->sites[sites->count++];
}

static bool make_room_for(ShotSite *site, StackId stack) {
    enum { MAX_CAPACITY = FIXED_STACK_COUNT + STACK_ENTRIES_PER_SITE };
    uint32_t capacity = 2 * (stack + 1) < MAX_CAPACITY ? 2 * (stack + 1) : MAX_CAPACITY;
    StackId *ranking = realloc(site->ranking, capacity * sizeof *ranking);
    if (ranking == NULL) return false;
    site->ranking = ranking;
    uint64_t *hits = realloc(site->hits, capacity * sizeof *hits);
    if (hits == NULL) return false;
    memset(hits + site->capacity, 0, (capacity - site->capacity) * sizeof *hits);
    site->hits = hits;
    site->capacity = capacity;
    return true;
}

bool shot_site_count_hit(ShotSite *site, const FrameId *frames, const int32_t *lines, uint32_t depth) {
    StackId stack = stack_table_add(site->stacks, frames, lines, depth);
    if (stack >= site->capacity && !make_room_for(site, stack)) return false;
    site->hits[stack]++;
    site->hit_count++;
    return true;
}

static bool is_hotter(const ShotSite *site, StackId a, StackId b) {
    return site->hits[a] != site->hits[b] ? site->hits[a] > site->hits[b] : a < b;
}

// The ranking is a binary heap of `count` stacks, with the hottest first. qsort would allocate.
static void sift_down(ShotSite *site, size_t count, size_t index) {
    StackId *heap = site->ranking, moved = heap[index];
    for (size_t child; (child = 2 * index + 1) < count; index = child) {
        if (child + 1 < count && is_hotter(site, heap[child + 1], heap[child])) child++;
        if (!is_hotter(site, heap[child], moved)) break;
        heap[index] = heap[child];
    }
    heap[index] = moved;
}

static void write_heading(Sink *sink, const WorkingFolder *folder, const FrameTable *frames, const ShotSite *site,
                          size_t count) {
    sink_text(sink, "Stack shot at ");
    if (site->key.name != NULL) {
        text_write_printable(sink, site->key.name, strlen(site->key.name));
    } else if (frame_table_get(frames, site->key.frame)->kind == TYCHO_FRAME_LUA) {
        source_location_write(sink, folder, frame_table_get(frames, site->key.frame), site->key.line);
    } else {
        source_location_write_frame(sink, folder, frame_table_get(frames, site->key.frame), 0);
    }
    sink_format(sink, ": %" PRIu64 " hit%s from %zu stack%s", site->hit_count, site->hit_count == 1 ? "" : "s", count,
                count == 1 ? "" : "s");
    StateTitle state = frame_table_state_title(frames);
    if (state.text[0] != '\0') sink_text(sink, "; in ");
    text_write_printable(sink, state.text, strlen(state.text));
    sink_byte(sink, '\n');
}

static void write_site(Sink *sink, const WorkingFolder *folder, const FrameTable *frames, ShotSite *site) {
    size_t count = 0;
    for (StackId stack = 0; stack < site->capacity; stack++) {
        if (site->hits[stack] > 0) site->ranking[count++] = stack;
    }
    for (size_t index = count / 2; index-- > 0;) sift_down(site, count, index);
    write_heading(sink, folder, frames, site, count);
    for (size_t rank = 1; count > 0 && rank <= site->top; rank++) {
        StackId stack = site->ranking[0];
        site->ranking[0] = site->ranking[--count];
        sift_down(site, count, 0);
        sink_format(sink, "  #%zu  %s  (%" PRIu64 ")\n", rank,
                    text_percent((double)site->hits[stack], (double)site->hit_count).text, site->hits[stack]);
        while (stack != STACK_EMPTY) {
            StackEntry entry = stack_table_get(site->stacks, stack);
            source_location_write_stack_row(sink, folder, INDENT, frame_table_get(frames, entry.frame), entry.line);
            sink_byte(sink, '\n');
            stack = entry.caller;
        }
    }
}

void shot_sites_write(Sink *sink, ShotSites *sites, const FrameTable *frames) {
    WorkingFolder folder;
    working_folder_read(&folder);
    for (ShotSite *site = sites->sites; site < sites->sites + sites->count; site++) {
        if (site->hit_count > 0) write_site(sink, &folder, frames, site);
    }
}
