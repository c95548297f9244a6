-- Garbage never shows as live, though it has not been collected; and finding that out changes nothing.
-- skip lua5.4: needs tycho.profiler
local profiler = require "tycho.profiler"
local totals = require "_totals"

local finalized, held = 0, {}
local finalizable = { __gc = function() finalized = finalized + 1 end }
local weak_values, weak_keys = setmetatable({ 0 }, { __mode = "v" }), setmetatable({}, { __mode = "k" })

local function cycle() local a = {}; a[1] = { a }; return a end
local function doomed() return (setmetatable({ {} }, finalizable)) end
local function cached() return {} end
local function cache_key() return (("k"):rep(50)) end
local function self_keyed(key) return { key } end
local function keyed() return {} end
local function suspended() local thread = coroutine.create(coroutine.yield); coroutine.resume(thread); return thread end
local function make_all()
    cycle()
    doomed()
    suspended()
    weak_values[1], weak_values[cache_key()] = cached(), {}
    local key = {}
    weak_keys[key] = self_keyed(key)
    weak_keys[held] = keyed()
end

for _, mode in ipairs { "incremental", "generational" } do
    collectgarbage(mode)
    collectgarbage "stop"
    finalized = 0
    profiler.start_heap { interval_bytes = 1 }
    make_all()
    local profile = profiler.stop_heap()
    local live, allocated = totals(profile, "live_bytes"), totals(profile, "allocated_bytes")
    for _, name in ipairs { "cycle", "doomed", "suspended", "cached", "cache_key", "self_keyed" } do
        assert(allocated[name] > 0 and live[name] == 0, name)
    end
    print(live.keyed > 0, finalized, weak_values[1] ~= nil)
    collectgarbage()
    print(finalized, weak_values[1])
end
-- expect: true	0	true
-- expect: 1	nil
-- expect: true	0	true
-- expect: 1	nil
