-- At an interval of 1, each function is charged exactly what the collector counts, resizes and bytecode included.
-- skip lua5.4: needs tycho.profiler
-- skip debugger: counts every byte, and a pause needs room on the stack and a table of what it shows
local profiler = require "tycho.profiler"
local totals = require "_totals"

local kept = { false, false, false, false, false }
local function grow()
    local list = {}
    for i = 1, 3000 do list[i] = { i } end
    for i = 1, 300 do list[i + 0.5] = i end
    return list
end
local function record()
    local fields = {}
    fields.a, fields.b, fields.c, fields.d, fields.e, fields.f, fields.g, fields.h, fields.i = 1, 2, 3, 4, 5, 6, 7, 8, 9
    return fields
end
local text = ("x"):rep(100)
local function join() return text .. text end
local function suspend()
    local function descend(depth) return depth > 0 and descend(depth - 1) + 1 or coroutine.yield() end
    local thread = coroutine.create(descend)
    coroutine.resume(thread, 100)
    return thread
end
local workers = { grow, record, join, suspend }

collectgarbage "stop"
-- Grows the VM's set of shapes now. Were that resized below, the count would fall by a block older than the recording.
for i = 1, 600 do assert(load("return { key" .. i .. " = true }"))() end
profiler.start_heap { interval_bytes = 1 }
local counted = { 0, 0, 0, 0 }
for i, worker in ipairs(workers) do
    local start = collectgarbage "count"
    kept[i] = worker()
    counted[i] = (collectgarbage "count" - start) * 1024
end
local profile = profiler.stop_heap()
local live, allocated = totals(profile, "live_bytes"), totals(profile, "allocated_bytes")
for i, name in ipairs { "grow", "record", "join", "suspend" } do print(name, live[name] - counted[i]) end
-- expect: grow	0.0
-- expect: record	0.0
-- expect: join	0.0
-- expect: suspend	0.0
print(allocated.join == live.join, allocated.grow > live.grow) -- expect: true	true
print(totals(profile, "allocations").join, totals(profile, "frees").join, #kept) -- expect: 1	0	5
