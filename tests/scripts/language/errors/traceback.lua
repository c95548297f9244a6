-- A traceback names each frame as it was called, marks tail calls, and leaves out the middle of a deep stack.
local function trace(body) return (select(2, coroutine.wrap(xpcall)(body, debug.traceback))) end
local object = {}
function object.field() error("deep") end
function object:method() self.field() end
function global_function() object:method() end
local function upvalue() global_function() end
local function tail() return upvalue() end
local proxy = setmetatable({}, { __index = function() tail() end })
print(trace(function()
    local function iterate() return proxy.key end
    for _ in iterate do end
end))
-- expect: traceback.lua:4: deep
-- expect: stack traceback:
-- expect: 	[C]: in function 'error'
-- expect: 	traceback.lua:4: in field 'field'
-- expect: 	traceback.lua:5: in method 'method'
-- expect: 	traceback.lua:6: in function 'global_function'
-- expect: 	traceback.lua:7: in function <traceback.lua:7>
-- expect: 	(...tail calls...)
-- expect: 	traceback.lua:9: in metamethod 'index'
-- expect: 	traceback.lua:11: in for iterator 'for iterator'
-- expect: 	traceback.lua:12: in function <traceback.lua:10>
-- expect: 	[C]: in function 'xpcall'
print(trace(function() ("x"):gsub(".", function() local _ = nil + 1 end) end))
-- expect: traceback.lua:26: attempt to perform arithmetic on a nil value
-- expect: stack traceback:
-- expect: 	traceback.lua:26: in function <traceback.lua:26>
-- expect: 	[C]: in function 'string.gsub'
-- expect: 	traceback.lua:26: in function <traceback.lua:26>
-- expect: 	[C]: in function 'xpcall'
local function recurse(n) if n == 0 then error("bottom") end recurse(n - 1) end
local deep = trace(function() recurse(50) end)
print(select(2, deep:gsub("\n", "")), deep:match("%(skipping.-%)")) -- expect: 23	(skipping 32 levels)
print(debug.traceback(object) == object) -- expect: true
