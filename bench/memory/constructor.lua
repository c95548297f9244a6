-- One constructor makes a few wide objects at start-up, and then very many narrow ones.
local count = math.floor(600000 * tonumber(arg[1] or 1))

local function new(class, ...)
  local object = setmetatable({}, class)
  class.initialize(object, ...)
  return object
end

local assignments = {}
for index = 1, 28 do assignments[index] = ("window.option_%d = %d"):format(index, index) end
local Window = { initialize = load("local window = ... " .. table.concat(assignments, " ")) }
local Range = { initialize = function(range, low, high) range.low, range.high = low, high end }

local windows, ranges = {}, {}
for index = 1, 12 do windows[index] = new(Window) end
for index = 1, count do ranges[index] = new(Range, index, 2 * index) end
print(#windows, #ranges, ranges[count].high)
