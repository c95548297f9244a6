-- Zones nest with the calls of a frame, whatever leaves them open.
-- skip lua5.4: needs tycho.profiler
local outline = require "_outline"
local profiler = require "tycho.profiler"
local begin_zone, end_zone, zone = profiler.begin_zone, profiler.end_zone, profiler.zone
local function leaf() end

local function plain() begin_zone "a" leaf() begin_zone "b" end_zone() end_zone() leaf() end
print(outline.of(plain)) -- expect: 0:plain 1:a 2:leaf 2:b 1:leaf

local function scoped()
    do
        local _ <close> = zone "a"
        leaf()
    end
    leaf()
end
print(outline.of(scoped)) -- expect: 0:scoped 1:a 2:leaf 1:leaf

-- One function opens the zone and another ends it, so it comes in three parts.
local function open(name) begin_zone(name) end
local function finish() leaf() end_zone() leaf() end
local function apart() open "a" leaf() finish() leaf() end
print(outline.of(apart)) -- expect: 0:apart 1:open 2:a 1:a 2:leaf 1:finish 2:a 3:leaf 2:leaf 1:leaf

local function finish_deeply(trace) trace:annotate "outer" leaf() finish() end
local function deep(trace) begin_zone "a" trace:annotate "zone" finish_deeply(trace) end
print(outline.of(deep)) -- expect: 0:deep 1:a[zone] 1:finish_deeply[outer] 2:a 3:leaf 2:finish 3:a 4:leaf 3:leaf

local function hop() begin_zone "a" return leaf() end
local function tails() hop() end_zone() leaf() end
print(outline.of(tails)) -- expect: 0:tails 1:hop 2:a 1:a 2:leaf 1:leaf

-- An end with a name also ends what was left open inside, and one that matches nothing does nothing.
local function named()
    begin_zone "a"
    begin_zone "b"
    assert(not end_zone "c")
    assert(end_zone "a")
    assert(not end_zone())
end
print(outline.of(named)) -- expect: 0:named 1:a 2:b 3:assert 1:assert 1:assert

-- An error ends the zones that it leaves, and no others.
local function fail()
    local _ <close> = zone "b"
    begin_zone "c"
    error "no"
end
local function errors() begin_zone "a" pcall(fail) leaf() end_zone() leaf() end
print(outline.of(errors)) -- expect: 0:errors 1:a 2:pcall 3:fail 4:b 5:c 6:error 2:leaf 1:leaf

-- A coroutine's zones pause with it, also from one frame to a later one.
local function wait() coroutine.yield() end
local function body()
    local _ <close> = zone "a"
    begin_zone "b"
    wait()
    end_zone()
    wait()
    assert(not end_zone "outer")
end
local thread = coroutine.create(body)
local function step() begin_zone "outer" coroutine.resume(thread) leaf() end
local trace = profiler.tracer()
local function in_frame(work)
    collectgarbage()
    trace:begin_frame()
    work()
    trace:end_frame()
    local frames = trace:frames()
    return (outline.describe(frames[#frames]):gsub("coroutine%.", ""))
end
print(in_frame(step)) -- expect: 0:step 1:outer 2:resume 3:body 4:a 5:b 6:wait 7:yield 2:leaf 0:outer
print(in_frame(step)) -- expect: 0:step 1:outer 2:resume 3:body 4:a 5:b 6:wait 7:yield 5:wait 6:yield 2:leaf 0:outer
print(in_frame(step)) -- expect: 0:step 1:outer 2:resume 3:body 4:a 5:wait 6:yield 5:assert 2:leaf 0:outer

-- A zone that was ended between frames does not come back.
thread = coroutine.create(body)
in_frame(step)
coroutine.resume(thread)
print(in_frame(step):find ":b ") -- expect: nil

-- Nor does a new coroutine get those of one that had its address.
local function pause(name)
    if name then begin_zone(name) end
    wait()
end
local function start(name)
    local threads = {}
    for i = 1, 20 do
        threads[i] = coroutine.wrap(pause)
        threads[i](name)
    end
    return threads
end
in_frame(function() start "stale" end)
collectgarbage()
local fresh = start()
print(in_frame(function() for _, resume in ipairs(fresh) do resume() end end):find "stale") -- expect: nil

-- A zone ends with its coroutine.
local wrapped = coroutine.wrap(open)
print(in_frame(function() wrapped "a" leaf() end):match "%d:open.*") -- expect: 2:open 3:a 1:leaf

print(begin_zone "a", end_zone(), zone "a") -- expect: false	false	nil
print(pcall(begin_zone, "")) -- expect: false	bad argument #1 to 'tycho.profiler.begin_zone' (the name is empty)

-- Zones that do not fit still take their own ends.
local small = profiler.tracer { entries = 3 }
local function overflow()
    begin_zone "a"
    for _ = 1, 300 do begin_zone "b" end
    for _ = 1, 300 do end_zone() end
    small:annotate "still in a"
    end_zone()
end
collectgarbage()
collectgarbage "stop"
small:begin_frame()
overflow()
small:end_frame()
local frame = small:frames()[1]
print(outline.describe(frame), frame.dropped_entries) -- expect: 0:overflow 1:a[still in a] 2:b	299

-- Each open frame gets the zones.
local other = profiler.tracer()
other:begin_frame()
print(in_frame(plain)) -- expect: 0:plain 1:a 2:leaf 2:b 1:leaf
other:end_frame()
print(outline.describe(other:frames()[1]):find "1:plain 2:a 3:leaf 3:b 2:leaf" ~= nil) -- expect: true

trace:begin_frame()
for i = 1, 5000 do begin_zone("entity " .. i) assert(end_zone("entity " .. i)) end
trace:end_frame()
print(trace:report():match "%(other zones%) %[zone%]") -- expect: (other zones) [zone]
