-- Phases that each fill about the same memory with one kind of object, of which a scattered few live on.
local phase_bytes = 24e6 * tonumber(arg[1] or 1)

local function text(length)
  local padding = ("-"):rep(length)
  return { bytes = length + 48, make = function(index) return padding .. index end }
end

local function list(length)
  local function make(index)
    local items = {}
    for position = 1, length do items[position] = index end
    return items
  end
  return { bytes = 16 * length + 80, make = make }
end

local phases = {
  { bytes = 120, make = function(index) return { x = index, y = index } end },
  text(90), list(8), text(250),
  { bytes = 110, make = function(index) return function() return index end end },
  list(32), text(420), text(700), list(16), text(1500),
}

local kept, state = {}, 1
local function run(phase)
  local batch = {}
  for index = 1, phase_bytes // phase.bytes do batch[index] = phase.make(index) end
  for _, object in ipairs(batch) do
    state = state * 48271 % 2147483647
    if state % 40 == 0 then kept[#kept + 1] = object end
  end
end

for _, phase in ipairs(phases) do
  run(phase)
  collectgarbage()
end
print(#kept)
