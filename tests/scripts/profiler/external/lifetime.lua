-- An external size follows its object and its class, and ends when the object is freed.
-- skip lua5.4: needs tycho.profiler
local profiler = require "tycho.profiler"
local set, set_class = profiler.set_external_size, profiler.set_class_external_size
local size_of = profiler.external_size

local function total()
    collectgarbage()
    collectgarbage()
    return profiler.external_bytes()
end

local held = { io.tmpfile(), {} }
set(held[1], 1000)
set(held[2], 30, "malloc")
print(size_of(held[1]), size_of(held[2]), size_of(held), total()) -- expect: 1000	30	0	1030
set(held[1], 1 << 40)
set(held[2], 0)
print(total() == 1 << 40, collectgarbage "count" < 10000) -- expect: true	true
held[1] = nil
print(total()) -- expect: 0

-- A class counts the objects that it has, and those that it gets, even after it has gained fields.
local Texture, Sound = {}, {}
held = { setmetatable({}, Texture) }
set_class(Texture, 100)
set_class(Sound, 7)
Texture.__index = Texture
for i = 2, 4 do held[i] = setmetatable({}, Texture) end
print(size_of(Texture), size_of(held[1]), total()) -- expect: 0	100	400
setmetatable(held[1], Sound)
setmetatable(held[2], {})
print(total()) -- expect: 207
setmetatable(held[1], nil)
held[5] = debug.setmetatable(io.tmpfile(), Sound)
print(total()) -- expect: 207

-- An object's own size wins, even 0.
set(held[3], 0)
set_class(Texture, 200)
setmetatable(held[3], Sound)
print(size_of(held[3]), size_of(held[4]), total()) -- expect: 0	200	207
set_class(Texture, 0)
print(total()) -- expect: 7
debug.setmetatable(held[5], getmetatable(io.stdout))
held[5]:close()

-- A new table at a dead class's address is no class.
for _ = 1, 20 do set_class({}, 1) end
total()
for i = 1, 40 do held[i] = setmetatable({}, {}) end
print(total()) -- expect: 0

-- An object that its finalizer revives keeps its size, unless that released it.
local pool = {}
local function drop(finalize) set(setmetatable({}, { __gc = finalize }), 50) end
drop(function(object) pool[#pool + 1] = object end)
drop(function(object) pool[#pool + 1] = object set(object, 0) end)
print(total(), #pool) -- expect: 50	2
pool[1], pool[2] = nil, nil
print(total()) -- expect: 0

local function complaint(...) return select(2, pcall(...)):match "%((.*)%)" end
print(complaint(set, "text", 1)) -- expect: full userdata or table expected, got string
print(complaint(set, {}, -1)) -- expect: must be from 0 to 2^40 bytes
print(complaint(set, {}, (1 << 40) + 1)) -- expect: must be from 0 to 2^40 bytes
print(complaint(set, {}, 1, "gpu")) -- expect: invalid option 'gpu'
print(complaint(set_class, io.stdout, 1)) -- expect: table expected, got FILE*

-- The finalizers of lua_close may still set sizes.
local last = {}
set(last, 5)
pool.last = setmetatable(last, { __gc = function() set(last, 0) set({}, 9) print(size_of(last)) end }) -- expect: 0
