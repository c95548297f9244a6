// Adds up a CPU scrape. See cpu_total.h.
#include "inspector/pprof/cpu_total.h"

#include "base/clock.h"
#include "base/paths.h"
#include "inspector/pprof/scrape.h"
#include "profiler/cpu/cpu_profile.h"
#include "profiler/formats/view_sum.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LABELS_WHILE_CLOSING = 16, INTERVAL_NANOSECONDS = CPU_SCRAPE_INTERVAL_MICROSECONDS * 1000 };

typedef struct LabelledSum LabelledSum;
struct LabelledSum {
    LabelledSum *next;
    ViewSum *sum;
    View view;
    char label[]; // empty for the time that is no state's
};

static ViewSum *add_sum(CpuTotal *total, const char *label) {
    size_t label_bytes = strlen(label) + 1;
    LabelledSum *added = calloc(1, sizeof *added + label_bytes);
    if (added == NULL) return NULL;
    memcpy(added->label, label, label_bytes);
    added->next = total->sums;
    total->sums = added;
    total->sum_count++;
    return added->sum = view_sum_create();
}

static ViewSum *find_sum(const CpuTotal *total, const char *label) {
    const LabelledSum *found = total->sums;
    while (found != NULL && strcmp(found->label, label) != 0) found = found->next;
    return found != NULL ? found->sum : NULL;
}

static ViewSum *find_sum_of_closing(CpuTotal *total, const char *label) {
    ViewSum *sum = find_sum(total, label);
    if (sum == NULL && total->sum_count >= MAX_LABELS_WHILE_CLOSING) sum = find_sum(total, label = "(closed)");
    return sum != NULL ? sum : add_sum(total, label);
}

static bool add_files(CpuTotal *total, const FrameTable *frames) {
    for (ScriptId script = 1; script <= frame_table_count_scripts(frames) && total->files.count < MAX_NAMED_SCRIPTS;
         script++) {
        const char *url = frame_table_script_url(frames, script);
        if (path_is_full(url) && text_set_add(&total->files, url, strlen(url)) == NO_TEXT) return false;
    }
    return true;
}

bool cpu_total_add(CpuTotal *total, const TychoCpuProfile *profile, const char *label, bool is_closing) {
    if (!add_files(total, profile->frames)) return false;
    if (Tycho_GetCpuSummary(profile)->tick_count == 0) return true;
    ViewSum *sum = is_closing ? find_sum_of_closing(total, label) : add_sum(total, label);
    if (sum == NULL) return false;
    View view;
    bool has_added = view_of_cpu_profile(&view, profile) && view_sum_add(sum, &view);
    view_release(&view);
    return has_added;
}

void cpu_total_release(CpuTotal *total) {
    text_set_clear(&total->files);
    for (LabelledSum *next; total->sums != NULL; total->sums = next) {
        next = total->sums->next;
        view_release(&total->sums->view);
        view_sum_destroy(total->sums->sum);
        free(total->sums);
    }
}

// ---- The profile ----

static bool read_sum(const CpuTotal *total, LabelledSum *labelled) {
    labelled->view = (View){.kind = VIEW_CPU,
                            .title = "",
                            .interval = INTERVAL_NANOSECONDS,
                            .start_unix_nanoseconds = total->start_unix_nanoseconds,
                            .duration_nanoseconds = clock_now_nanoseconds() - total->start_nanoseconds};
    return view_sum_read(labelled->sum, &labelled->view);
}

// Returns the view's CPU time, once that has been multiplied by `factor`.
static int64_t scale_cpu_time(View *view, double factor) {
    int64_t sum = 0;
    for (ViewCost *cost = view->costs; cost < view->costs + view->cost_count; cost++) {
        int64_t *time = &cost->values[VALUE_CPU_NANOSECONDS];
        sum += *time = (int64_t)((double)*time * factor);
    }
    return sum;
}

// Ticks give the shares, and the threads' clocks give the total. More time than chance can have kept from the ticks is
// not shared out, since they would say nothing of where it went. It is shown as (dropped).
static bool match_clocks(CpuTotal *total, CpuGroupTotals group) {
    enum { DEVIATIONS = 4 };
    double sampled = (double)(group.host_microseconds + group.foreign_microseconds) * 1000;
    for (LabelledSum *labelled = total->sums; labelled != NULL; labelled = labelled->next) {
        if (!read_sum(total, labelled)) return false;
        sampled += (double)scale_cpu_time(&labelled->view, 1);
    }
    double used = (double)group.thread_nanoseconds, most = sampled + DEVIATIONS * sqrt(used * INTERVAL_NANOSECONDS);
    double shared = used <= most && sampled > 0 ? used : sampled, factor = sampled > 0 ? shared / sampled : 1;
    for (LabelledSum *labelled = total->sums; labelled != NULL; labelled = labelled->next) {
        scale_cpu_time(&labelled->view, factor);
    }
    ViewSum *rest = add_sum(total, "");
    int64_t host = (int64_t)((double)group.host_microseconds * 1000 * factor), dropped = (int64_t)(used - shared);
    return rest != NULL && view_sum_add_special(rest, "(program)", host / INTERVAL_NANOSECONDS, host) &&
           view_sum_add_special(rest, "(dropped)", dropped / INTERVAL_NANOSECONDS, dropped) &&
           read_sum(total, total->sums);
}

void cpu_total_send(CpuTotal *total, CpuGroupTotals group, Connection *connection) {
    PprofPart *parts = match_clocks(total, group) ? calloc(total->sum_count, sizeof *parts) : NULL;
    if (parts == NULL) {
        scrape_fail(connection);
        return;
    }
    total->sums->view.other_files = &total->files;
    PprofPart *part = parts;
    for (const LabelledSum *labelled = total->sums; labelled != NULL; labelled = labelled->next) {
        *part++ = (PprofPart){&labelled->view, labelled->label[0] != '\0' ? labelled->label : NULL};
    }
    scrape_send(connection, parts, total->sum_count);
    free(parts);
}
