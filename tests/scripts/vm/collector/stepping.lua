-- A stopped collector that is stepped by hand keeps up, and steps return what they return on lua5.4.
-- skip collect: it takes its own steps
collectgarbage("incremental")
local world = {}
for index = 1, 20000 do world[index] = { index } end

local function keeps_up(objects_per_frame, end_frame)
    collectgarbage()
    collectgarbage("stop")
    local live, peak = collectgarbage("count"), 0
    for _ = 1, 400000 // objects_per_frame do
        for index = 1, objects_per_frame do local _ = { index } end
        peak = math.max(peak, collectgarbage("count"))
        end_frame()
    end
    collectgarbage("restart")
    return peak < 4 * live
end

for _, kilobytes in ipairs { 0, 1, 16, 500 } do
    local function step() collectgarbage("step", kilobytes) end
    print(kilobytes, keeps_up(100, step), keeps_up(5000, step))
end
-- expect: 0	true	true
-- expect: 1	true	true
-- expect: 16	true	true
-- expect: 500	true	true

print(keeps_up(5000, function()
    collectgarbage("restart")
    for _ = 1, 10 do local _ = {} end
    collectgarbage("stop")
end)) -- expect: true

-- A cycle has not ended until its finalizers have been called.
collectgarbage()
collectgarbage("stop")
local called, class = 0, {}
function class.__gc() called = called + 1 end
for _ = 1, 30000 do setmetatable({}, class) end
repeat until collectgarbage("step")
print(called) -- expect: 30000

-- A generational step collects, but returns true only while the heap grows.
collectgarbage("generational")
local weak = setmetatable({}, { __mode = "v" })
for _, kilobytes in ipairs { 0, 100000 } do
    weak[1] = {}
    print(collectgarbage("step", kilobytes), weak[1])
end
-- expect: false	nil
-- expect: false	nil
local has_said_true = false
for _ = 1, 4 do
    for _ = 1, #world do world[#world + 1] = {} end
    has_said_true = collectgarbage("step", 100000) or has_said_true
end
collectgarbage("step")
print(has_said_true, collectgarbage("step")) -- expect: true	false
