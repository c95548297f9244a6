-- A sample stays live for as long as its block does: when its object is revived, and when its bytecode is moved.
-- skip lua5.4: needs tycho.profiler
local profiler = require "tycho.profiler"
local totals = require "_totals"

local function live() return totals(profiler.read_heap(), "live_bytes") end

local revived
local reviver = { __gc = function(object) revived = object end }
local function make() return (setmetatable({ ("x"):rep(100000) }, reviver)) end
profiler.start_heap { interval_bytes = 1 }
;(function() make() end)()
collectgarbage()
print(revived ~= nil, live().make > 100000) -- expect: true	true
revived = nil
print(live().make > 100000) -- expect: false

local source = "local x = ... " .. ("x = x * 3 + 1 "):rep(100)
local kept = {}
local function compile_kept() return (load(source)) end
local function compile_dropped() return (load(source)) end
for i = 1, 120 do kept[i] = i % 8 == 0 and compile_kept() or compile_dropped() end
local before = live().compile_kept
for i = 1, 120 do kept[i] = i % 8 == 0 and kept[i] end
collectgarbage()
collectgarbage()
print(before > 15 * 1600, live().compile_kept - before) -- expect: true	0
for i = 1, 120 do kept[i] = false end
print(live().compile_kept < 1600) -- expect: true
