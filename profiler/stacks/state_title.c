// See state_title.h.
#include "profiler/stacks/state_title.h"

#include "base/os.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static atomic_uint state_count;

void state_identity_begin(StateIdentity *identity) {
    identity->number = atomic_fetch_add(&state_count, 1);
    identity->first_process = getpid();
}

StateTitle state_title(const StateIdentity *identity, const char *first_file) {
    StateTitle title = {""};
    bool has_flags = atomic_load(&identity->has_flags);
    if (!has_flags && atomic_load(&state_count) == 1 && identity->first_process == getpid()) return title;
    // Without flags the profiler came late, and the first file that it met may be any.
    const char *name = has_flags && first_file != NULL ? strrchr(first_file, '/') + 1 : os_program_name();
    snprintf(title.text, sizeof title.text, "%.80s, process %d, state %u", name, (int)getpid(), identity->number);
    return title;
}
