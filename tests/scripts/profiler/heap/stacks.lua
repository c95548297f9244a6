-- Each recording has its own depth, and a row of the report has its tag and the lines of its stack.
-- skip lua5.4: needs tycho.profiler
local profiler = require "tycho.profiler"

local function descend(depth)
    if depth == 0 then return (("x"):rep(100000)) end
    return (descend(depth - 1))
end
local function show_largest(profile)
    local site, frames = profile:sites()[1], {}
    for i, frame in ipairs(site.stack) do frames[i] = frame.name .. ":" .. frame.line end
    print(site.tag, table.concat(frames, " "))
end

profiler.start_heap("deep", { interval_bytes = 1 })
profiler.start_heap("shallow", { interval_bytes = 1, max_depth = 4 })
profiler.set_tag "level"
local _, kept = coroutine.resume(coroutine.create(descend), 3)
profiler.set_tag()
show_largest(profiler.stop_heap "deep")
-- expect: level	string.rep:0 descend:6 descend:7 descend:7 descend:7 coroutine.resume:0 (main chunk):18
show_largest(profiler.stop_heap "shallow")
-- expect: level	string.rep:0 descend:6 (truncated):0 coroutine.resume:0 (main chunk):18
print(#kept) -- expect: 100000
