-- Coroutines as generators, as a pipeline, and as many short tasks under a scheduler.
local scale = tonumber(arg[1]) or 1

local function tree(low, high)
    if low > high then return nil end
    local middle = math.floor((low + high) / 2)
    return { value = middle, left = tree(low, middle - 1), right = tree(middle + 1, high) }
end

local function walk(node)
    if not node then return end
    walk(node.left)
    coroutine.yield(node.value)
    walk(node.right)
end

local function running_sum(source)
    return coroutine.wrap(function()
        local sum = 0
        for value in source do
            sum = (sum + value) % 1000
            coroutine.yield(sum)
        end
    end)
end

local function run_tasks(count)
    local ready, finished = {}, 0
    for id = 1, count do
        ready[id] = coroutine.create(function(now)
            for _ = 1, id % 12 do now = coroutine.yield("sleep", now + 1) end
            finished = finished + now
        end)
    end
    local now = 0
    while #ready > 0 do
        local waiting = {}
        for _, task in ipairs(ready) do
            assert(coroutine.resume(task, now))
            if coroutine.status(task) ~= "dead" then waiting[#waiting + 1] = task end
        end
        ready, now = waiting, now + 1
    end
    return finished
end

local root, total = tree(1, 5000), 0
for _ = 1, 80 * scale do
    for sum in running_sum(running_sum(coroutine.wrap(function() walk(root) end))) do total = total + sum end
    total = total + run_tasks(1000)
end
print(total)
