// See target.h.
#include "inspector/target/target.h"

#include "base/os.h"
#include "profiler/output/source_location.h"

#include <unistd.h>

static Target *first_target;
static uint32_t target_count;

void target_add(Target *target) {
    snprintf(target->number, sizeof target->number, "%u", target_count++);
    Target **link = &first_target;
    while (*link != NULL) link = &(*link)->next;
    *link = target;
}

void target_remove(Target *target) {
    Target **link = &first_target;
    while (*link != target) link = &(*link)->next;
    *link = target->next;
}

Target *target_first(void) {
    return first_target;
}

bool target_is_on(const Target *target, const Server *server) {
    for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) {
        if (target->memberships[kind].server == server) return true;
    }
    return false;
}

void target_ask(Target *target) {
    if (atomic_exchange(&target->has_work, true)) return;
    wakeup_set(&target->wakeup);
    observe_request_interrupt(&target->interrupt);
    inspector_announce_progress();
}

void target_wake_servers(const Target *target) {
    for (int kind = 0; kind < SERVER_KIND_COUNT; kind++) {
        if (target->memberships[kind].server != NULL) server_wake(target->memberships[kind].server);
    }
}

// ---- Names ----

const char *target_script(const Target *target) {
    const char *path = frame_table_find_first_file(target->profiler->frames);
    return path != NULL ? path : "";
}

TargetTitle target_title(const Target *target) {
    TargetTitle title;
    const char *script = target_script(target);
    const char *name = script[0] != '\0' ? source_location_file_name(script) : os_program_name();
    if (target->title != NULL) {
        snprintf(title.text, sizeof title.text, "%s", target->title);
    } else {
        snprintf(title.text, sizeof title.text, "%.200s (process %d, state %s)", name, (int)getpid(), target->number);
    }
    return title;
}

const char *target_label(const Target *target) {
    return target->title != NULL ? target->title : target->number;
}
