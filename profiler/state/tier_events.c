// Tycho_SubscribeToAllCodeEvents, which adds the events about machine code. A host that was compiled before there were
// any may index an array by an event's kind, so it gets them only by asking.
//
// Thread: the VM thread.
#include "profiler/state/profiler.h"
#include "vm/observe/jit/jit_reports.h"

#include <errno.h>

static void pass_event(lua_State *main_thread, const TierEvent *event) {
    static const TychoCodeEventKind kinds[] = {
        [TIER_COMPILE] = TYCHO_CODE_COMPILE, [TIER_DISCARD] = TYCHO_CODE_DISCARD, [TIER_GIVE_UP] = TYCHO_CODE_GIVE_UP};
    TychoCodeEvent public_event = {
        .id = event->id,
        .kind = kinds[event->kind],
        .function_id = event->function_id,
        .address = event->address,
        .bytes = event->bytes,
        .reason = event->reason,
    };
    int host_error = errno;
    code_map_send_tier_event(profiler_find(main_thread)->code_map, public_event);
    errno = host_error;
}

TychoStatus Tycho_SubscribeToAllCodeEvents(lua_State *L, TychoCodeCallback callback, void *data) {
    static const TierListener listener = {pass_event};
    TychoStatus status = Tycho_SubscribeToCodeEvents(L, callback, data);
    if (status != TYCHO_OK || callback == NULL) return status;
    Profiler *profiler = profiler_find(L);
    code_map_want_tier_events(profiler->code_map);
    observe_listen_to_tier(profiler->observation, &listener);
    return TYCHO_OK;
}
