-- A request handler for bench_server, which loops as many times as its argument says. With "idle" it only sleeps.
-- luacheck: read globals wall_seconds
local _, size = ...
local rounds = tonumber(size)

local function handle()
    local sum = 0
    for i = 1, rounds do sum = sum + i % 7 end
    return sum < 0
end

return rounds and handle or function() return wall_seconds() + 0.5 end
