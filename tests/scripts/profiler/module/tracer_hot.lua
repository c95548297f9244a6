-- A frame that begins or ends deep inside hot code holds just the calls made meanwhile, inlined or not.
-- skip lua5.4: needs tycho.profiler
local outline = require "_outline"
local trace <close> = require("tycho.profiler").tracer()

local function switch(i)
    if i % 10000 == 9000 then trace:begin_frame() elseif i % 10000 == 9001 then trace:end_frame() end
end
local function leaf(x) return x + 1 end
local function middle(x) return leaf(x) + math.abs(x) end
local function index(_, key) return key end
local function count(...) return (select("#", ...)) end
local proxy = setmetatable({}, { __index = index })

local sum = 0
for i = 1, 30000 do
    switch(i)
    sum = sum + proxy[i] + middle(i) + count(i)
end
print(sum) -- expect: 1350105000
for _, frame in ipairs(trace:frames()) do print(outline.describe(frame)) end
-- expect: 0:index 0:middle 1:leaf 1:math.abs 0:count 1:select 0:switch
-- expect: 0:index 0:middle 1:leaf 1:math.abs 0:count 1:select 0:switch
-- expect: 0:index 0:middle 1:leaf 1:math.abs 0:count 1:select 0:switch
