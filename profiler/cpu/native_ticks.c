// Sleep and waiting in a native recording. See native_ticks.h.
#include "profiler/cpu/native_ticks.h"

#include "profiler/cpu/cadence.h"

static bool is_asleep(TickKind kind) {
    return kind == TICK_STOPPED || kind == TICK_JUST_SLEPT || kind == TICK_STOPPED_AFTER_WORK;
}

// The stack is true if the thread has not run during the reading. It goes with the Lua stack that is to come, if the VM
// has sent none since it was asked.
void native_ticks_read_blocked_stack(const CpuProfiler *cpu, HostThread *thread, Watcher *watcher, TickKind kind) {
    NativeSampling *native = thread->timer.native;
    if (native == NULL) return;
    const ThreadUsage *usage = &thread->usage;
    bool may_read = is_asleep(kind) && watcher->reads_run_states;
    if (may_read && native->is_blocked && native->blocked_cpu_nanoseconds == usage->cpu_nanoseconds) return;
    BlockedRegisters registers;
    native->is_blocked = may_read && watcher_read_registers(watcher, usage->clock, &registers);
    if (!native->is_blocked) return;
    machine_stack_read_blocked(registers.instruction_pointer, registers.stack_pointer, &native->blocked);
    native->blocked_cpu_nanoseconds = usage->cpu_nanoseconds;
    native->is_blocked =
        cpu_clock_read(usage->clock) == usage->cpu_nanoseconds && tick_ring_is_empty(&cpu->buffers->ring);
    native->has_been_blocked |= native->is_blocked;
}

// A tick that finds the thread asleep takes all the time that the timer's samples have left. That is right on average,
// and keeps the timeline in step with the clock. One that has just missed the thread leaves its time to the next.
void native_ticks_add(CpuRecording *recording, const HostThread *thread, TickKind kind) {
    const Cadence *cadence = recording->cadence;
    const NativeSampling *native = thread->timer.native;
    if (recording->group != NULL) return;
    if (kind == TICK_RUNNABLE) {
        recording->queued_microseconds += cadence->latest_microseconds - cadence->previous_microseconds;
    } else if (kind == TICK_IDLE) {
        recording_add_sleep(recording, cadence->latest_microseconds, TICK_IDLE, NULL);
    } else if (is_asleep(kind) && native->is_blocked) {
        recording_add_sleep(recording, cadence->latest_microseconds, TICK_STOPPED, &native->blocked);
    } else if (is_asleep(kind) && !native->has_been_blocked) {
        recording_add_sleep(recording, cadence->latest_microseconds, TICK_STOPPED, NULL);
    }
}
