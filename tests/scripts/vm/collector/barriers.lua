-- New objects stored into old or already marked ones survive, by every kind of store.
local function box()
    local value
    return function(new) value = new end, function() return value end
end
local function holder()
    local set, get = box()
    local _, joined = box()
    local _, poked = box()
    local task = coroutine.wrap(function(value)
        while true do value = coroutine.yield(value) or value end
    end)
    return {
        set = set, get = get, joined = joined, poked = poked, task = task, record = { field = false }, list = { false },
        grown = {}, raw = {}, keys = {}, classed = {}, weak = setmetatable({}, { __mode = "k" }), moved = {},
    }
end
local function store(h, n)
    h.set { n }
    h.task { n }
    h.record.field, h.list[1], h.grown["name" .. n], h.keys[{ n }], h.weak[h] = { n }, { n }, { n }, n, { n }
    table.insert(h.grown, { n })
    table.move({ { n } }, 1, 1, 1, h.moved)
    rawset(h.raw, "field", { n })
    setmetatable(h.classed, { n })
    debug.setupvalue(h.poked, 1, { n })
    local fresh = { n }
    debug.upvaluejoin(h.joined, 1, function() return fresh end, 1)
end
local function verify(h, n)
    for key, value in pairs(h.keys) do assert(key[1] == value) end
    local stored = {
        h.get(), h.task(), h.record.field, h.list[1], h.grown["name" .. n], h.grown[#h.grown], h.weak[h], h.moved[1],
        h.raw.field, getmetatable(h.classed), h.poked(), h.joined(),
    }
    for i = 1, 12 do assert(stored[i][1] == n, i) end
    return 1
end
require "_in_both_modes"(function()
    local holders, verified = {}, 0
    for i = 1, 8 do holders[i] = holder() end
    collectgarbage()
    for n = 1, 120 do
        if n > 8 then verified = verified + verify(holders[n % 8 + 1], n - 8) end
        store(holders[n % 8 + 1], n)
        collectgarbage("step")
        for i = 1, 10 do local _ = { -i } end
    end
    return verified
end)
-- expect: incremental	112
-- expect: generational	112
