-- Weak entries go with their objects; strings, numbers and booleans are values and stay.
local in_both_modes = require "_in_both_modes"
local function count(t)
    local entries = 0
    for _ in pairs(t) do entries = entries + 1 end
    return entries
end
local kept = {}
local function fill(mode)
    local t = setmetatable({}, { __mode = mode })
    t[1], t[2], t.field, t.closure, t.thread = {}, kept, {}, function() return t end, coroutine.create(print)
    t[{}], t[kept], t.text, t[("k"):rep(100)], t[true] = 1, 2, ("v"):rep(100), 3, print
    return t
end
in_both_modes(function()
    local values, keys, both, strong = fill("v"), fill("k"), fill("kv"), fill(nil)
    collectgarbage()
    return count(values), count(keys), count(both), count(strong), values[1], values[2] == kept
end)
-- expect: incremental	6	9	5	10	nil	true
-- expect: generational	6	9	5	10	nil	true
in_both_modes(function()
    local t = fill(nil)
    collectgarbage()
    getmetatable(t).__mode = "v"
    collectgarbage()
    return count(t)
end)
-- expect: incremental	6
-- expect: generational	6
