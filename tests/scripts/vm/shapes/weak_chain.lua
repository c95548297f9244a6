-- A cache does not keep a weakly held method alive, nor return it once it is gone.
local warm = require "_warm"
local method = { "payload" }
local class = setmetatable({ item = method }, { __mode = "v" })
local object = setmetatable({}, { __index = class })
local function has_item() return object.item ~= nil end
print(warm(has_item)) -- expect: true
method = nil
collectgarbage()
print(has_item()) -- expect: false
local meta = setmetatable({}, { __mode = "v" })
local parent = { item = 1 }
meta.__index = parent
object = setmetatable({}, meta)
print(warm(has_item)) -- expect: true
parent = nil
collectgarbage()
print(has_item()) -- expect: false
