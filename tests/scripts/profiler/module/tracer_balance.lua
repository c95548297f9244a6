-- Tail calls, errors and yields leave the tracer's entries balanced.
-- skip lua5.4: needs tycho.profiler
local outline = require "_outline"
local function leaf() end
local function fail() error "no" end

local function natives() math.floor(1.5) string.rep("a", 2) leaf() end
print(outline.of(natives)) -- expect: 0:natives 1:math.floor 1:string.rep 1:leaf

local function hop(...) return leaf(...) end
local function tails() hop(1, 2) leaf() end
print(outline.of(tails)) -- expect: 0:tails 1:hop 1:leaf 1:leaf

local function round(x) return math.floor(x) end
local function native_tail() round(1.5) leaf() end
print((outline.of(native_tail):gsub("[12]:math", "math"))) -- expect: 0:native_tail 1:round math.floor 1:leaf

local function errors() pcall(fail) leaf() end
print(outline.of(errors)) -- expect: 0:errors 1:pcall 2:fail 3:error 1:leaf

local function handled() xpcall(fail, leaf) leaf() end
print(outline.of(handled)) -- expect: 0:handled 1:xpcall 2:fail 3:error 4:leaf 1:leaf

local function guarded()
    local _ <close> = setmetatable({}, { __close = leaf })
    fail()
end
local function closes() pcall(guarded) leaf() end
print(outline.of(closes)) -- expect: 0:closes 1:pcall 2:guarded 3:setmetatable 3:fail 4:error 2:leaf 1:leaf

local proxy = setmetatable({}, { __index = leaf, __add = leaf })
local function metamethods() local _ = proxy.x, proxy + 1 end
print(outline.of(metamethods)) -- expect: 0:metamethods 1:leaf 1:leaf

local function sorts() table.sort({ 1, 2 }, leaf) end
print(outline.of(sorts)) -- expect: 0:sorts 1:table.sort 2:leaf

local function wait() coroutine.yield() end
local function body() wait() leaf() end
local thread = coroutine.create(body)
local function resumes() coroutine.resume(thread) leaf() end
print(outline.of(resumes)) -- expect: 0:resumes 1:coroutine.resume 2:body 3:wait 4:coroutine.yield 1:leaf
-- The second frame never saw these calls begin.
print(outline.of(resumes)) -- expect: 0:resumes 1:coroutine.resume 2:body 3:wait 4:coroutine.yield 3:leaf 1:leaf
thread = coroutine.create(fail)
print(outline.of(resumes)) -- expect: 0:resumes 1:coroutine.resume 2:fail 3:error 1:leaf

-- A frame may begin and end at different depths, and in different coroutines.
local trace = require("tycho.profiler").tracer()
local function begin() trace:begin_frame() leaf() end
local function finish() trace:end_frame() end
begin()
leaf()
finish()
coroutine.wrap(function() begin() wait() end)()
finish()
print(outline.describe(trace:frames()[1])) -- expect: 0:leaf 0:leaf 0:finish
print(outline.describe(trace:frames()[2])) -- expect: 0:leaf 0:wait 1:coroutine.yield 0:finish

-- The debug hook stays free.
local calls = 0
local function hooked()
    debug.sethook(function() calls = calls + 1 end, "c")
    leaf()
    debug.sethook()
end
print(outline.of(hooked):find("1:leaf") ~= nil, calls) -- expect: true	2
