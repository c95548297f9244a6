-- The collector finds all that hot code holds, and hot code notices what collections and finalizers do.
local hot = require "_hot"
local turns = os.getenv "KEEP_LIGHT" and 1200 or 30000

-- A finalizer changes a type, a shape and a metatable, at an allocation that calls nothing else.
local function disturbed(allocation)
    return hot.fresh("turns", [[
        local number, point, is_changed, mistakes, changes = 1, { x = 1 }, false, 0, 0
        local finalizer = {}
        function finalizer.__gc()
            is_changed, changes = not is_changed, changes + 1
            number = is_changed and 0.5 or 1
            point.x, point["f" .. changes] = not is_changed and 1 or nil, 0
            setmetatable(point, is_changed and { __index = { x = 0.5 } } or nil)
            if turns > 0 then setmetatable({}, finalizer) end
        end
        setmetatable({}, finalizer)
        while turns > 0 or changes < 3 do
            turns = turns - 1
            local before = number + point.x
            local garbage = ]] .. allocation .. [[

            if number + point.x ~= (is_changed and 1 or 2) then mistakes = mistakes + 1 end
            if turns <= 0 then collectgarbage() setmetatable({}, finalizer) end
        end
        return mistakes]])(turns)
end

-- New objects are stored in old ones, each in its own way.
local function count_lost()
    local record, list, appended, map, classed, upvalue = { item = false }, { false }, {}, {}, {}, nil
    local function keep(item) upvalue = item end
    local lost = 0
    for i = 1, turns do
        if i % 100 == 1 then
            record.item, list[1], map[true], classed = { i }, { i }, { i }, setmetatable(classed, { i })
            table.insert(appended, { i })
            keep { i }
        end
        local garbage, expected = { -i }, i - (i - 1) % 100
        local sum = record.item[1] + list[1][1] + map[true][1] + getmetatable(classed)[1] + appended[#appended][1]
        if sum + upvalue[1] ~= 6 * expected then lost = lost + 1 end
    end
    return lost
end

for _, mode in ipairs { "incremental", "generational" } do
    collectgarbage(mode)
    print(disturbed "{ before }", disturbed "{ a = before }", disturbed "function() return before end",
        disturbed "'text' .. turns", count_lost())
end
-- expect: 0	0	0	0	0
-- expect: 0	0	0	0	0

-- A local that is never read again still holds its object, and a field that the loop has read holds nothing.
local weak = setmetatable({}, { __mode = "v" })
local function fill() weak.dropped = {} end
local function watch()
    local held_count, dropped_count = 0, 0
    for i = 1, hot.TURNS do
        local held = {}
        weak.held = held
        if i % 1000 == 0 then
            fill()
            collectgarbage()
            if weak.held then held_count = held_count + 1 end
            if not weak.dropped then dropped_count = dropped_count + 1 end
        end
    end
    return held_count, dropped_count
end
print(watch()) -- expect: 3	3

-- Code that has inlined a function, or knows a shape, outlives it. Another may come to lie at its address.
local function apply(f, object) return f(object) + object.x end
local sum = 0
for round = 1, 8 do
    local f, object = hot.fresh("o", "return " .. round), load(("return { f%d = 0, x = %d }"):format(round, round))()
    sum = sum + hot.warm(apply, f, object)(f, object)
    f, object = nil, nil
    collectgarbage()
end
print(sum) -- expect: 72
