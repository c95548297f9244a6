-- Numbers and booleans are traversed in the order of lua5.4.
local function keys(t)
    local list = {}
    for key in pairs(t) do list[#list + 1] = tostring(key) end
    return table.concat(list, " ")
end
local function set_of(...)
    local set = {}
    for _, key in ipairs { ... } do set[key] = true end
    return set
end
local function checksum(t)
    local sum = 0
    for _, value in pairs(t) do sum = (sum * 31 + value) % 1000003 end
    return sum
end
print(keys { [0] = 0, [1] = 1, [2] = 2, [3] = 3, [4] = 4 }) -- expect: 0 1 2 3 4
print(keys(set_of(70, -3, 14, 1 << 40, 21, math.mininteger, 2, 1))) -- expect: 70 -9223372036854775808 1099511627776 1 2 21 -3 14
print(keys(set_of(0.5, true, -2.75, 1e300, false, 1 / 0, 5e-324, 3))) -- expect: 1e+300 0.5 true 3 inf false 4.9406564584125e-324 -2.75
local ids, cells, window = {}, {}, {}
for i = 1, 5000 do ids[i * 13 + 100000] = i end
for i = 0, 9999 do cells[i // 100 << 14 | i % 100] = i end
for i = 1, 2000 do window[3 * (i - 256)], window[3 * i] = nil, i end
print(checksum(ids), checksum(cells), checksum(window)) -- expect: 826947	60999	231139

-- Assigning to existing keys leaves the order alone, whichever function does it.
for _, assign in ipairs {
    function(t) table.move(t, 1, 3, 4) end,
    function(t) table.sort(t, function(a, b) return a > b end) end,
    function(t) rawset(t, 5, 0) end,
    function(t) table.insert(t, 2, table.remove(t)) end,
} do
    local t = { 1, 2, 3, 4, [5] = 5, [6] = 6, [-1] = 0, [-2] = 0, [-3] = 0 }
    local before, visited = keys(t), {}
    for key in pairs(t) do
        visited[#visited + 1] = key
        assign(t)
    end
    assert(table.concat(visited, " ") == before)
end

-- Work that a program hardly notices is no reason to leave that order: a few hundred resizes, or chains of a thousand.
local flags, stamps, grid = {}, {}, {}
for i = 1, 10000 do flags[i] = 0 end
for i = 1, 500 do
    flags[20000 + i] = i
    flags[20000 + i - 3] = nil
end
for i = 1, 1500 do stamps[1.7e9 + i / 1000] = i end
for i = 0, 1499 do grid[i % 5 + (i // 5 + 1) * 2047] = i end
print(checksum(flags), checksum(stamps), checksum(grid)) -- expect: 495477	65556	637061

-- Queues that fill their hash, and so are resized at nearly every step.
local sum = 0
for _, size in ipairs { 2, 3, 4, 16, 63, 64 } do
    for _, step in ipairs { 1, -1, 3 } do
        local queue = {}
        for i = 1, 200 do
            queue[step * i] = i
            queue[step * (i - size + 1)] = nil
            if i % 37 == 0 then queue[step * (i - 2)] = nil end
            sum = (sum * 31 + checksum(queue) + #queue) % 1000003
        end
    end
end
print(sum) -- expect: 811201
