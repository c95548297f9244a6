-- A metamethod that was absent is found once it is added, however it is stored.
local warm = require "_warm"
local function probe(a, b) return a.missing, #a, a == b end
local setters = {
    function(meta, get) meta.__index, meta.__len, meta.__eq = get, get, get end,
    function(meta, get) for _, event in ipairs { "__index", "__len", "__eq" } do meta[event] = get end end,
    function(meta, get) rawset(rawset(rawset(meta, "__index", get), "__len", get), "__eq", get) end,
}
for _, set in ipairs(setters) do
    warm(function() set({}, print) end)
    local meta = {}
    local a, b = setmetatable({}, meta), setmetatable({}, meta)
    for round = 1, 2 do
        print(warm(probe, a, b))
        set(meta, function() return round end)
        print(warm(probe, a, b))
        set(meta, nil)
    end
end
-- expect: nil	0	false
-- expect: 1	1	true
-- expect: nil	0	false
-- expect: 2	2	true
-- expect: nil	0	false
-- expect: 1	1	true
-- expect: nil	0	false
-- expect: 2	2	true
-- expect: nil	0	false
-- expect: 1	1	true
-- expect: nil	0	false
-- expect: 2	2	true
