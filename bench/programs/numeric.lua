-- Tight loops with nothing to allocate or look up: an escape-time fractal, numerical integration and a heap sort.
local scale = tonumber(arg[1]) or 1

local function count_escapes(size)
    local escaped = 0
    for row = 0, size - 1 do
        for column = 0, size - 1 do
            local a, b, x, y = 3 * column / size - 2, 2 * row / size - 1, 0.0, 0.0
            for _ = 1, 40 do
                x, y = x * x - y * y + a, 2 * x * y + b
                if x * x + y * y > 4 then
                    escaped = escaped + 1
                    break
                end
            end
        end
    end
    return escaped
end

local function integrate(f, low, high, steps)
    local width, sum = (high - low) / steps, 0.0
    for step = 1, steps do sum = sum + f(low + (step - 0.5) * width) end
    return sum * width
end

local function sift_down(heap, parent, size)
    local item, child = heap[parent], 2 * parent
    while child <= size do
        if child < size and heap[child] < heap[child + 1] then child = child + 1 end
        if item >= heap[child] then break end
        heap[parent] = heap[child]
        parent, child = child, 2 * child
    end
    heap[parent] = item
end

local function median(count)
    local heap = {}
    for i = 1, count do heap[i] = i * i % 10007 / 7 end
    for parent = math.floor(count / 2), 1, -1 do sift_down(heap, parent, count) end
    for size = count, 2, -1 do
        heap[1], heap[size] = heap[size], heap[1]
        sift_down(heap, 1, size - 1)
    end
    return heap[count / 2]
end

local total = 0
for _ = 1, 20 * scale do
    total = total + count_escapes(100) + median(6000) + integrate(function(x) return 4 / (1 + x * x) end, 0, 1, 100000)
end
print(string.format("%.3f", total))
