-- A loop that drops small objects with large external sizes keeps a bounded amount outstanding, in both modes.
-- skip lua5.4: needs tycho.profiler
-- skip collect: that replaces the pacing
local profiler = require "tycho.profiler"
local MiB = 1 << 20
local COUNT = 500

-- What the "GPU" holds, in textures of 4 MiB.
local outstanding = 0
local Texture = { __gc = function() outstanding = outstanding - 1 end }
local Sized = { __gc = Texture.__gc }
profiler.set_class_external_size(Sized, 4 * MiB)

local makers = {
    function()
        local texture = setmetatable({}, Texture)
        profiler.set_external_size(texture, 4 * MiB)
        return texture
    end,
    function() return setmetatable({}, Sized) end,
    function() -- the size is on an object that only the finalized one holds
        local texture = setmetatable({ {} }, Texture)
        profiler.set_external_size(texture[1], 4 * MiB)
        return texture
    end,
}

-- Returns the most garbage, in MiB, while the latest `kept` textures are in use.
local function churn(make, kept, each_time)
    collectgarbage()
    collectgarbage()
    local ring, most = {}, 0
    for i = 1, COUNT do
        ring[i % kept + 1] = make()
        outstanding = outstanding + 1
        most = math.max(most, outstanding - kept)
        if each_time then each_time() end
    end
    return most * 4
end

local function step() collectgarbage "step" end

local ballast = {}
for _, tables in ipairs { 0, 5000 } do
    for i = 1, tables do ballast[i] = { i } end
    for _, mode in ipairs { "incremental", "generational" } do
        collectgarbage(mode)
        for _, make in ipairs(makers) do
            assert(churn(make, 1) <= 40, mode)
            assert(churn(make, 100) <= 250, mode)
        end
        -- An engine that stops the collector, and steps it in each frame.
        collectgarbage "stop"
        assert(churn(makers[1], 1, step) <= 80, mode)
        collectgarbage "restart"
    end
end
print "bounded" -- expect: bounded

local cycles = 0
local function count_cycles()
    setmetatable({}, { __gc = function() cycles = cycles + 1 count_cycles() end })
end
count_cycles()

local function cycles_during(work)
    collectgarbage()
    cycles = 0
    work()
    return cycles
end

-- Releasing each texture leaves nothing to collect, and loading many takes few cycles.
collectgarbage "incremental"
print(cycles_during(function()
    for _ = 1, COUNT do
        profiler.set_external_size(ballast, 400 * MiB)
        profiler.set_external_size(ballast, 0)
    end
end)) -- expect: 0
print(cycles_during(function()
    for i = 1, COUNT do ballast[i] = makers[1]() end
end) < 40) -- expect: true

collectgarbage "stop"
print(cycles_during(function() for _ = 1, COUNT do makers[1]() end end)) -- expect: 0
