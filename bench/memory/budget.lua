-- For a host with a memory budget: levels of different kinds of object, each leaving a few behind. The last needs its
-- memory in one piece.
local count = math.floor(40000 * tonumber(arg[1] or 1))

local saved = {}
local function play(size, make)
  local level = {}
  for index = 1, size do level[index] = make(index) end
  for index = 1, size, 80 do saved[#saved + 1] = level[index] end
end

play(count, function(index) return { kind = "tree", x = index, y = 0 } end)
play(count // 2, function(index) return ("line "):rep(50) .. index end)
play(count, function(index) return function() return index end end)
play(count // 200, function(index) return ("tile"):rep(6000 + index) end)
local heights = {}
for index = 1, 6 * count do heights[index] = index end
assert(#heights == 6 * count)
