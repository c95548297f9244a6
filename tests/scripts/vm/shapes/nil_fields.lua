-- A field that was set to nil is absent: reads fall to __index and writes go to __newindex.
local warm = require "_warm"
local function read(t) return t.x end
local function write(t, value) t.x = value end
local object = setmetatable({ x = "own" }, { __index = { x = "inherited" } })
print(warm(read, object)) -- expect: own
object.x = nil
print(warm(read, object), next(object)) -- expect: inherited	nil
object.x = "own again"
print(read(object)) -- expect: own again
warm(write, object, "written")
getmetatable(object).__newindex = function(_, _, value) print("intercepted", value) end
write(object, nil)
write(object, 5) -- expect: intercepted	5
print(read(object)) -- expect: inherited
