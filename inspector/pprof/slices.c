// See slices.h.
#include "inspector/pprof/slices.h"

#include "base/thread.h"
#include "inspector/target/target.h"

enum {
    SLICE_NANOSECONDS = 2 * NANOSECONDS_PER_MILLISECOND,
    REST_MILLISECONDS = 2, // less what rounding to whole ones takes
    MAX_PUT_OFF_MILLISECONDS = 200,
    MIN_REST_NANOSECONDS = NANOSECONDS_PER_MILLISECOND,
    IDLE_REST_NANOSECONDS = 10 * NANOSECONDS_PER_MILLISECOND,
};

static THREAD_LOCAL struct {
    int64_t spent_nanoseconds; // since its last rest
    uint32_t put_off_count;    // of states since then; each waits longer than the one before, so that they spread out
    // Of its latest work.
    const lua_State *main_thread; // only to compare
    int64_t began_at;
    int64_t ended_at;
    int64_t cpu_nanoseconds;
} this_thread;

static bool is_running_lua(lua_State *L) {
    lua_Debug frame;
    return lua_getstack(L, 0, &frame) && lua_getinfo(L, "S", &frame) && frame.what[0] != 'C';
}

// A program has not had its turn just because the system ran something else. One whose loop woke up for this has.
static bool has_rested(lua_State *L, int64_t now) {
    int64_t rest = now - THREAD_OWN(this_thread).ended_at;
    if (rest < MIN_REST_NANOSECONDS) return false;
    return rest >= IDLE_REST_NANOSECONDS ||
           (observe_main_thread(L) == THREAD_OWN(this_thread).main_thread && !is_running_lua(L)) ||
           cpu_clock_read(cpu_clock_of_current_thread()) - THREAD_OWN(this_thread).cpu_nanoseconds >=
               MIN_REST_NANOSECONDS;
}

bool slices_begin(lua_State *L, int64_t *out_deadline) {
    int64_t now = clock_now_nanoseconds();
    if (has_rested(L, now)) THREAD_OWN(this_thread).spent_nanoseconds = THREAD_OWN(this_thread).put_off_count = 0;
    if (THREAD_OWN(this_thread).spent_nanoseconds >= SLICE_NANOSECONDS) {
        THREAD_OWN(this_thread).put_off_count++;
        return false;
    }
    THREAD_OWN(this_thread).began_at = now;
    *out_deadline = now + SLICE_NANOSECONDS - THREAD_OWN(this_thread).spent_nanoseconds;
    return true;
}

void slices_end(lua_State *L) {
    THREAD_OWN(this_thread).main_thread = observe_main_thread(L);
    THREAD_OWN(this_thread).ended_at = clock_now_nanoseconds();
    THREAD_OWN(this_thread).cpu_nanoseconds = cpu_clock_read(cpu_clock_of_current_thread());
    THREAD_OWN(this_thread).spent_nanoseconds += THREAD_OWN(this_thread).ended_at - THREAD_OWN(this_thread).began_at;
}

int64_t slices_find_next(void) {
    return deadline_after(REST_MILLISECONDS + THREAD_OWN(this_thread).put_off_count % MAX_PUT_OFF_MILLISECONDS);
}
