-- The heap can be walked between any two instructions, and inside finalizers, handlers and readers.
-- skip lua5.4: needs tycho.profiler
local profiler = require "tycho.profiler"

local walks = 0
local function walk()
    walks = walks + 1
    assert(profiler.read_heap():summary().live_bytes > 0)
    if walks % 8 == 0 then profiler.snapshot "/dev/null" end
end

local function work(...)
    local guard <close> = setmetatable({}, { __close = walk, __gc = walk })
    local proxy = setmetatable({ guard }, { __concat = function(_, right) return coroutine.yield(right) end })
    local pieces = { "return {", "function() end, ", "'constant'}" }
    local made = load(function() walk() return table.remove(pieces, 1) end)()
    for key, value in pairs { a = {}, ... } do made[key] = proxy .. value end
    return select(2, xpcall(error, function(object) walk() return object end, made))
end

profiler.start_heap { interval_bytes = 1 }
local thread = coroutine.create(work)
debug.sethook(thread, walk, "cr", 1)
local _, result = coroutine.resume(thread, "first", {})
while coroutine.status(thread) ~= "dead" do
    walk()
    _, result = assert(coroutine.resume(thread, "resumed"))
end
collectgarbage()
print(result.a, result[2], walks > 50) -- expect: resumed	resumed	true
