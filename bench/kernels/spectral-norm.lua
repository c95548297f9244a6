-- The largest singular value of a matrix that is given by a formula, found by power iteration.
local scale = tonumber(arg[1]) or 1
local size = math.ceil(600 * math.sqrt(scale))

local function entry(row, column)
    local diagonal = row + column - 2
    return 1 / (diagonal * (diagonal + 1) / 2 + row)
end

local function multiply(vector)
    local product = {}
    for row = 1, size do
        local sum = 0
        for column = 1, size do sum = sum + entry(row, column) * vector[column] end
        product[row] = sum
    end
    return product
end

local function multiply_transposed(vector)
    local product = {}
    for column = 1, size do
        local sum = 0
        for row = 1, size do sum = sum + entry(row, column) * vector[row] end
        product[column] = sum
    end
    return product
end

local function length(vector)
    local sum = 0
    for i = 1, #vector do sum = sum + vector[i] * vector[i] end
    return math.sqrt(sum)
end

local vector, growth = {}, 1
for i = 1, size do vector[i] = 1 end
for _ = 1, 20 do
    local image = multiply_transposed(multiply(vector))
    growth, vector = length(image) / length(vector), image
end
print(string.format("%.9f", math.sqrt(growth)))
