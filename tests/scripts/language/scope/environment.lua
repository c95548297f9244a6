-- Globals are fields of whichever _ENV is in scope.
local function with(_ENV) return function() count = (count or 0) + 1; return count end end
local first, second = with {}, with { count = 10 }
print(first(), second(), first(), second(), count) -- expect: 1	11	2	12	nil
local source = "value = (value or 0) + 1; return value"
local sandbox = setmetatable({}, { __index = { value = 5 } })
print(load(source, "=chunk", "t", sandbox)(), rawget(sandbox, "value"), value) -- expect: 6	6	nil
local chunk = load(source)
print(chunk(), chunk()) -- expect: 1	2
debug.setupvalue(chunk, 1, { value = 100 })
print(chunk(), value) -- expect: 101	2
print(pcall(load("return missing", "=chunk", "t", nil)))
-- expect: false	chunk:1: attempt to index a nil value (upvalue '_ENV')
print(load("local old = _ENV; _ENV = { x = 1 }; y = x + 1; return y, old.y")()) -- expect: 2	nil
local function read() return undeclared end
print(read()) -- expect: nil
setmetatable(_G, { __index = function(_, name) error("no global " .. name, 2) end })
print(pcall(read)) -- expect: false	environment.lua:15: no global undeclared
undeclared = "now set"
print(read()) -- expect: now set
undeclared = nil
print(pcall(read)) -- expect: false	environment.lua:15: no global undeclared
