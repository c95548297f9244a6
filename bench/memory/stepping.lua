-- A game that stops the collector, and steps it by hand once a frame.
local scale = tonumber(arg[1] or 1)
collectgarbage("incremental")

local regions = {}
for region = 1, math.ceil(300 * scale) do
  local units = {}
  for index = 1, 600 do units[index] = { region = region, health = index } end
  regions[region] = units
end
collectgarbage()
collectgarbage("stop")

local damage = 0
for frame = 1, 4000 * scale // 1 do
  for index = 1, 1500 do
    local hit = { frame = frame, amount = index }
    damage = damage + hit.amount
  end
  collectgarbage("step", 2)
end
print(#regions, damage)
