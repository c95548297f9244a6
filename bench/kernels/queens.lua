-- Counts the ways to place queens on a board so that none attacks another, by backtracking.
local scale = tonumber(arg[1]) or 1

local function count_solutions(size)
    local columns, rising, falling = {}, {}, {}
    for i = 1, 2 * size do columns[i], rising[i], falling[i] = false, false, false end

    local function is_free(row, column)
        return not (columns[column] or rising[row + column] or falling[row - column + size])
    end

    local function mark(row, column, is_taken)
        columns[column], rising[row + column], falling[row - column + size] = is_taken, is_taken, is_taken
    end

    local function place(row)
        if row > size then return 1 end
        local count = 0
        for column = 1, size do
            if is_free(row, column) then
                mark(row, column, true)
                count = count + place(row + 1)
                mark(row, column, false)
            end
        end
        return count
    end

    return place(1)
end

local total = 0
for _ = 1, math.ceil(25 * scale) do
    for size = 6, 10 do total = total + count_solutions(size) end
end
print(total)
