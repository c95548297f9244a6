-- A program that makes profiles and tracers and drops them does not pile them up, in either mode of the collector.
-- skip lua5.4: needs tycho.profiler
-- skip collect: measures how many pile up between collections
-- skip sample: likewise, over thousands of recordings
local profiler = require "tycho.profiler"
local makers = {
    function() return profiler.start() and profiler.stop() end,
    function() return profiler.start_heap() and profiler.stop_heap() end,
    profiler.tracer,
}
for _, mode in ipairs { "incremental", "generational" } do
    collectgarbage(mode)
    for _, make in ipairs(makers) do
        local made, count = setmetatable({}, { __mode = "k" }), 0
        for _ = 1, 5000 do
            local object = make()
            made[object] = true
            -- Lets it grow old.
            if mode == "generational" then collectgarbage("step") collectgarbage("step") end
        end
        for _ in pairs(made) do count = count + 1 end
        io.write(count < 2500 and "few " or count .. " ")
    end
end
print("left") -- expect: few few few few few few left
