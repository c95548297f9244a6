-- Branchy integer code: backtracking for queens, a cellular automaton, Collatz chains and an escape-time fractal.
local scale = tonumber(arg[1]) or 1

local function queens(size, row, columns, rising, falling)
    if row > size then return 1 end
    local solutions = 0
    for column = 1, size do
        local up, down = row + column, row - column + size
        if not (columns[column] or rising[up] or falling[down]) then
            columns[column], rising[up], falling[down] = true, true, true
            solutions = solutions + queens(size, row + 1, columns, rising, falling)
            columns[column], rising[up], falling[down] = false, false, false
        end
    end
    return solutions
end

local function life(size, generations)
    local cells, alive = {}, 0
    for i = 1, size * size do cells[i] = i * i % 7 < 2 and 1 or 0 end
    for _ = 1, generations do
        local following = {}
        alive = 0
        for y = 0, size - 1 do
            for x = 0, size - 1 do
                local around = 0
                for dy = -1, 1 do
                    for dx = -1, 1 do around = around + cells[(y + dy) % size * size + (x + dx) % size + 1] end
                end
                local index = y * size + x + 1
                following[index] = (around == 3 or (around == 4 and cells[index] == 1)) and 1 or 0
                alive = alive + following[index]
            end
        end
        cells = following
    end
    return alive
end

local function collatz_steps(n)
    local steps = 0
    while n ~= 1 do
        if n % 2 == 0 then n = math.floor(n / 2) else n = 3 * n + 1 end
        steps = steps + 1
    end
    return steps
end

local function escape_time(x, y)
    for iteration = 1, 100 do
        x, y = x * x - y * y - 0.8, 2 * x * y + 0.156
        if x * x + y * y > 4 then return iteration end
    end
    return 0
end

local total = 0
for _ = 1, 9 * scale do
    total = total + queens(9, 1, {}, {}, {}) + life(40, 15)
    for n = 1, 1500 do total = total + collatz_steps(n) end
    for y = -1, 1, 1 / 32 do
        for x = -1.5, 1.5, 1 / 32 do total = total + escape_time(x, y) end
    end
end
print(total)
