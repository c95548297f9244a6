-- A value that hot code has just read or written is read again if a store, by any name, may have replaced it.
local hot = require "_hot"

-- The loop reads before and after the change. Until its last 500 turns, `other` and `k` are not `list` and `j`.
local function sum_around(read, change)
    local function new() return { 1, 2, 3, x = 4, y = 5, row = { 6, 7 } } end
    local list, apart = new(), new()
    local f = hot.fresh("list, other, j, k, name, turns", ([[
        local function put(t, key, value) t[key] = value end
        local sum = 0
        for i = 1, turns do
            sum = sum + (%s or 1000)
            %s
            sum = sum + (%s or 1000)
        end
        return sum]]):format(read, change, read))
    return f(list, apart, 2, 1, "y", hot.LATE) .. " " .. f(list, list, 2, 2, "x", hot.TURNS - hot.LATE)
end

print(sum_around("list[j]", "other[k] = i")) -- expect: 10000 250002
print(sum_around("list[2]", "other[k] = i / 2")) -- expect: 10000 125002.0
print(sum_around("list[j]", "other[k + 0.0] = i")) -- expect: 10000 250002
print(sum_around("list[j]", "other[2] = i % 2 == 0 and i or nil")) -- expect: 10000 625002
print(sum_around("list[j]", "put(other, k, i)")) -- expect: 10000 250002
print(sum_around("list[j]", "other[k] = list[j] + 1 list[k] = other[j] + 1")) -- expect: 10000 502000
print(sum_around("list[3]", "if i % 2 == 1 then table.remove(other) else table.insert(other, i) end"))
-- expect: 15000 625003
print(sum_around("list[j]", "other[k], other[3] = other[3], other[k]")) -- expect: 10000 2500
print(sum_around("list.x", "other[name] = i")) -- expect: 20000 250004
print(sum_around("list[name]", "other.x = i % 2 == 0 and 0.5 or false")) -- expect: 25000 500253.5
print(sum_around("list.row[j]", "other.row[k] = i")) -- expect: 35000 250007
print(sum_around("list.row[j]", "other.row = { i, -i }")) -- expect: 35000 -249993
print(sum_around("list[list[1]]", "other[1] = i % 3 + 1")) -- expect: 5000 2000

-- A row is kept across the stores of numbers, but not across that of another row.
local function sum_of_row(grid, other, y)
    local sum = 0
    for i = 1, hot.TURNS do
        sum = sum + grid[y][1]
        grid[y][1] = i
        other[i > hot.LATE and y or y + 1] = other[3]
        other[3] = { -i }
    end
    return sum
end
local grid = { { 0 }, { 0 }, { 0 } }
print(sum_of_row(grid, grid, 1)) -- expect: 1754499

-- A store to an item that has just been cleared goes to __newindex.
local stores = 0
local watched = setmetatable({ 1 }, { __newindex = function(t, k, v) stores = stores + 1 rawset(t, k, v) end })
local function bump(list, other)
    local old = list[1]
    other[1] = nil
    list[1] = old + 1
end
for i = 1, hot.TURNS do bump(watched, i > hot.LATE and watched or { 1 }) end
print(stores, watched[1]) -- expect: 500	3001
