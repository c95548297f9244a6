-- What a tracer keeps, and what it says about it.
-- skip lua5.4: needs tycho.profiler
local profiler = require "tycho.profiler"
local outline = require "_outline"
collectgarbage("stop")

local function leaf() end
local function spin(seconds)
    local deadline = os.clock() + 2 * seconds -- which counts an inspector's thread too
    repeat for _ = 1, 1e5 do end until os.clock() >= deadline
end
local function numbers(trace)
    local list = {}
    for i, frame in ipairs(trace:frames()) do list[i] = frame.number end
    return table.concat(list, " ")
end

local function inner(trace) trace:annotate("in") end
local function outer(trace) trace:annotate("before") inner(trace) trace:annotate(12) end
print(outline.of(outer)) -- expect: 0:outer[before,12] 1:inner[in]

local trace = profiler.tracer { frames = 3, keep_slowest = 1 }
local longest, slowest = 0, nil
for number = 1, 10 do
    trace:begin_frame("frame " .. number)
    if number == 2 then spin(0.02) end
    local seconds = trace:end_frame()
    if seconds > longest then longest, slowest = seconds, number end
end
print(longest >= 0.02, numbers(trace) == (slowest < 8 and slowest .. " " or "") .. "8 9 10") -- expect: true	true

-- An overflowing frame keeps what came first, with its true length.
trace = profiler.tracer { entries = 3, annotation_bytes = 8 }
local function busy()
    for _ = 1, 5 do leaf() end
end
trace:begin_frame("full")
trace:annotate("fits")
busy()
trace:annotate("does not fit")
trace:end_frame()
local frame = trace:frames()[1]
print(outline.describe(frame), frame.dropped_entries) -- expect: 0:busy 1:leaf 1:leaf	3
print(frame.annotations[1], #frame.annotations, frame.dropped_annotations) -- expect: fits	1	1
print(trace:report():match("full[^\n]*"))
-- expect: full  (overflowed: 3 more entries did not fit)  (overflowed: 1 more annotations did not fit)

-- The tracer's own calls take no room.
trace:begin_frame()
leaf() leaf() leaf()
trace:end_frame()
print(trace:frames()[2].dropped_entries) -- expect: 0

-- Collector steps are entries, and a frame that is left open ends at the next.
trace = profiler.tracer()
trace:begin_frame()
collectgarbage()
trace:begin_frame()
print(trace:frames()[1].entries[2].name, numbers(trace)) -- expect: (garbage collector)	1
trace:end_frame()
print(trace:annotate("between frames")) -- expect: false

-- Two tracers overlap.
local wide, narrow = profiler.tracer(), profiler.tracer()
wide:begin_frame()
leaf()
narrow:begin_frame()
inner(narrow)
narrow:end_frame()
wide:end_frame()
print(outline.describe(wide:frames()[1]), outline.describe(narrow:frames()[1])) -- expect: 0:leaf 0:inner	0:inner[in]

-- The report, with its times blanked out.
trace = profiler.tracer()
local function hitch() trace:annotate("12 enemies") spin(0.05) end
trace:begin_frame("level 1")
trace:annotate("on the frame")
leaf()
hitch()
trace:end_frame()
-- The calls of os.clock may or may not add up to the cut-off.
local report = trace:report { time_cutoff_us = 40000 }:gsub("[^\n]*os%.clock[^\n]*\n", "")
report = report:gsub("^Traced in [^\n]*\n\n", "") -- under a flag, it says which process this is
io.write((report:gsub(" +[%d.]+ [num]?s", " TIME"):gsub(" +[%d.]+%%", " SHARE"):gsub("TIME +%d+", "TIME N")
    :gsub("%(%d+ under", "(N under")))
-- expect: Frames in order
-- expect:    frame       time  entries  annotations  label
-- expect:        1 TIME N            2  level 1
-- expect:
-- expect: Most expensive first
-- expect:    frame       time  entries  annotations  label
-- expect:        1 TIME N            2  level 1
-- expect:
-- expect: Frame 1: TIME  level 1
-- expect:   -- on the frame
-- expect:  SHARE TIME  hitch tracer_frames.lua:75  -- 12 enemies
-- expect:  SHARE TIME    spin tracer_frames.lua:8
-- expect:                      (N under the cut-off)
-- expect:
-- expect:    calls      total        own  function
-- expect:        1 TIME TIME  hitch tracer_frames.lua:75
-- expect:        1 TIME TIME  spin tracer_frames.lua:8
print(trace:report():find("leaf") ~= nil, trace:report { percent_cutoff = 100 }:find("hitch")) -- expect: true	nil
