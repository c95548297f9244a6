-- Array loops: a prime sieve, a matrix product, edit distance and a knapsack table.
local scale = tonumber(arg[1]) or 1

local function count_primes(limit)
    local composite, count = {}, 0
    for i = 1, limit do composite[i] = false end
    for i = 2, limit do
        if not composite[i] then
            count = count + 1
            for multiple = i * 2, limit, i do composite[multiple] = true end
        end
    end
    return count
end

local function matrix(size, fill)
    local rows = {}
    for i = 1, size do
        rows[i] = {}
        for j = 1, size do rows[i][j] = fill(i, j) end
    end
    return rows
end

local function multiply(a, b)
    return matrix(#a, function(i, j)
        local row, sum = a[i], 0.0
        for k = 1, #row do sum = sum + row[k] * b[k][j] end
        return sum
    end)
end

local function edit_distance(a, b)
    local previous = {}
    for j = 0, #b do previous[j] = j end
    for i = 1, #a do
        local current = { [0] = i }
        for j = 1, #b do
            local cost = a[i] == b[j] and 0 or 1
            current[j] = math.min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + cost)
        end
        previous = current
    end
    return previous[#b]
end

local function knapsack(weights, capacity)
    local best = {}
    for room = 0, capacity do best[room] = 0 end
    for item, weight in ipairs(weights) do
        for room = capacity, weight, -1 do
            local with_item = best[room - weight] + item
            if with_item > best[room] then best[room] = with_item end
        end
    end
    return best[capacity]
end

local left, right = {}, {}
for i = 1, 250 do left[i], right[i] = i * i % 17 + 1, i * 5 % 13 + 1 end
local total = 0
for _ = 1, 12 * scale do
    local square = matrix(70, function(i, j) return (i - j) / 8 end)
    total = total + count_primes(200000) + multiply(square, square)[3][5]
    total = total + edit_distance(left, right) + knapsack(left, 1500)
end
print(string.format("%.2f", total))
