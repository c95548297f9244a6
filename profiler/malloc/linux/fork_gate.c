// See fork_gate.h.
#include "profiler/malloc/fork_gate.h"

#include "base/thread.h"

#include <stdatomic.h>

enum { RETRY_NANOSECONDS = 100 * 1000, MAX_RETRIES = 500 };

// Once one thread has given up, none waits again for the same fork.
typedef enum { GATE_OPEN, GATE_CLOSED, GATE_GIVEN_UP } GateState;

static _Atomic GateState state;
static atomic_uint inside_count;

static void rest(void) {
    bool was_cancellable = os_thread_set_cancellable(false);
    os_thread_sleep(RETRY_NANOSECONDS);
    os_thread_set_cancellable(was_cancellable);
}

bool fork_gate_enter(void) {
    for (int retries = 0;; retries++) {
        inside_count++;
        GateState seen = state;
        if (seen == GATE_OPEN) return true;
        inside_count--;
        if (seen == GATE_GIVEN_UP) return false;
        if (retries >= MAX_RETRIES && atomic_compare_exchange_strong(&state, &seen, GATE_GIVEN_UP)) return false;
        rest();
    }
}

void fork_gate_leave(void) {
    inside_count--;
}

void fork_gate_close(void) {
    state = GATE_CLOSED;
    while (inside_count > 0) rest();
}

// A thread may have been on its way back out.
void fork_gate_reset_in_child(void) {
    inside_count = 0;
}

void fork_gate_open(void) {
    state = GATE_OPEN;
}
