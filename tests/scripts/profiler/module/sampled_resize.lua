-- A sample may search the globals for a C function's name, so it must not come while a table's array is on the move.
-- skip lua5.4: uses tycho.profiler
local profiler = require "tycho.profiler"

local size = os.getenv "KEEP_LIGHT" and 1 << 12 or 1 << 20
local list = {}
_G.list = list
for index = 1, size do list[index] = index end

local grow = coroutine.wrap(function()
    profiler.start_heap()
    list[#list + 1] = 0
end)
grow()
profiler.stop_heap()
print(#list - size) -- expect: 1
