-- Bad arguments and bad timing raise errors that name the cause, and change nothing.
-- skip lua5.4: needs tycho.profiler
local profiler = require "tycho.profiler"
local function fails(...)
    local ok, message = pcall(...)
    print(ok and "no error" or (message:gsub("to '[%w_.?]+'", "to f")))
end

fails(profiler.stop) -- expect: no CPU recording is running
fails(profiler.stop, "x") -- expect: no CPU recording called 'x' is running
fails(profiler.collect_sample) -- expect: no CPU recording is running
fails(profiler.read_heap) -- expect: no heap recording is running
fails(profiler.start, true) -- expect: bad argument #1 to f (string expected, got boolean)
fails(profiler.start, "a\0b") -- expect: bad argument #1 to f (string contains zeros)
fails(profiler.start, "x", 5) -- expect: bad argument #2 to f (table expected, got number)
fails(profiler.start, {}, "x") -- expect: bad argument #2 to f (the title goes before the options)
fails(profiler.start, "x", { interval_us = 0 })
-- expect: bad argument #2 to f (option 'interval_us' must be an integer from 1 to 2147483647, got 0)
fails(profiler.start, { max_samples = 1.5 })
-- expect: bad argument #1 to f (option 'max_samples' must be an integer of at least 1, got 1.5)
fails(profiler.start, { plain_names = 1 }) -- expect: bad argument #1 to f (option 'plain_names' must be a boolean, got 1)
fails(profiler.start, { coroutine = print })
-- expect: bad argument #1 to f (option 'coroutine' must be a coroutine, got function)
fails(profiler.start_heap, { interval_bytes = "4096" })
-- expect: bad argument #1 to f (option 'interval_bytes' must be an integer of at least 1, got string)
fails(profiler.stackshot, { frame = 2 })
-- expect: bad argument #1 to f (unknown option 'frame'; the options are frames, skip, top, native)
fails(profiler.stackshot, { 2 }) -- expect: bad argument #1 to f (unknown option '1'; the options are frames, skip, top, native)
fails(profiler.set_code_logging, "keen") -- expect: bad argument #1 to f (invalid option 'keen')
fails(profiler.set_base_interval, 0) -- expect: bad argument #1 to f (the interval must be from 1 to 2147483647)
fails(profiler.set_idle) -- expect: bad argument #1 to f (boolean expected, got no value)
fails(profiler.snapshot, ".") -- expect: cannot write '.': Is a directory
print(profiler.sampler_interval()) -- expect: 0

for title = 1, 100 do profiler.start(title) end
fails(profiler.start, "7") -- expect: a CPU recording called '7' is already running
fails(profiler.start, "more") -- expect: too many CPU recordings (the limit is 100)
local profile = profiler.stop()
fails(profile.save, profile) -- expect: bad argument #2 to f (string expected, got no value)
fails(profile.save, "a.svg") -- expect: bad argument #1 to f (tycho.CpuProfile expected, got string)
fails(profile.save, profile, "misuse.lua/a.svg") -- expect: cannot write 'misuse.lua/a.svg': Not a directory
fails(profile.report, profile, 0) -- expect: bad argument #2 to f (the number of rows must be at least 1)
print(profile:summary().title) -- expect: 100

local trace = profiler.tracer()
fails(trace.end_frame, trace) -- expect: no frame has begun
fails(trace.frames, profile) -- expect: bad argument #1 to f (tycho.Tracer expected, got tycho.CpuProfile)
fails(trace.report, trace, { percent_cutoff = 101 })
-- expect: bad argument #2 to f (option 'percent_cutoff' must be a number from 0 to 100, got 101)
trace:delete()
fails(trace.begin_frame, trace) -- expect: attempt to use a deleted tycho.Tracer
