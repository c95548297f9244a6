-- What only a finalizer that renews itself holds is live, and spaces the cycles as other live data does.
-- skip collect: counts the collections
collectgarbage("incremental")

local function count_cycles(renew, is_held_otherwise)
    local cycles, is_done, holder = 0, false, {}
    local metatable = {}
    function metatable.__gc(sentinel)
        cycles = cycles + 1
        if not is_done then setmetatable(renew(sentinel), metatable) end
    end
    coroutine.wrap(function()
        local data = {}
        for index = 1, 8 do data[index] = string.rep("x", 500000 + index) end
        setmetatable({ data }, metatable)
        holder.data = is_held_otherwise and data
    end)()
    collectgarbage()
    for _ = 1, 500 do holder.garbage = string.rep("y", 100000) end
    is_done = true
    local counted = cycles
    collectgarbage()
    return counted
end

local function same(sentinel) return sentinel end
local function successor(sentinel) return { sentinel[1] } end

local usual = count_cycles(same, true)
print(count_cycles(same, false) < 2 * usual)      -- expect: true
print(count_cycles(successor, false) < 2 * usual) -- expect: true
