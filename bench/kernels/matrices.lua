-- Multiplies matrices held as tables of rows, and solves a linear system by Gaussian elimination.
local scale = tonumber(arg[1]) or 1
local SIZE = 160

local function new_matrix(size, formula)
    local matrix = {}
    for i = 1, size do
        matrix[i] = {}
        for j = 1, size do matrix[i][j] = formula(i, j) end
    end
    return matrix
end

local function multiply(a, b)
    local product = {}
    for i = 1, #a do
        local row, from = {}, a[i]
        for j = 1, #b[1] do
            local sum = 0
            for k = 1, #b do sum = sum + from[k] * b[k][j] end
            row[j] = sum
        end
        product[i] = row
    end
    return product
end

-- Overwrites both arguments, and returns x such that a x = b.
local function solve(a, b)
    local n = #a
    for column = 1, n do
        local pivot = column
        for i = column + 1, n do
            if math.abs(a[i][column]) > math.abs(a[pivot][column]) then pivot = i end
        end
        a[column], a[pivot] = a[pivot], a[column]
        b[column], b[pivot] = b[pivot], b[column]
        for i = column + 1, n do
            local factor = a[i][column] / a[column][column]
            for j = column, n do a[i][j] = a[i][j] - factor * a[column][j] end
            b[i] = b[i] - factor * b[column]
        end
    end
    for i = n, 1, -1 do
        for j = i + 1, n do b[i] = b[i] - a[i][j] * b[j] end
        b[i] = b[i] / a[i][i]
    end
    return b
end

local total = 0
for round = 1, math.ceil(10 * scale) do
    local a = new_matrix(SIZE, function(i, j) return 1 / (1 + math.abs(i - j)) end)
    local b = new_matrix(SIZE, function(i, j) return i == j and 2.5 or (i * j + round) % 7 / 1000 end)
    local right = {}
    for i = 1, SIZE do right[i] = i / 2 end
    for _, x in ipairs(solve(multiply(a, b), right)) do total = total + x end
end
print(string.format("%.6f", total))
