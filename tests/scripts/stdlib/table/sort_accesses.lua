-- A proxy sees the reads and writes that it sees on lua5.4, and a slow input is compared as it is there.
local function trace(items)
  local log = {}
  table.sort(setmetatable({}, {
    __len = function() return #items end,
    __index = function(_, key) log[#log + 1] = key return items[key] end,
    __newindex = function(_, key, value) log[#log + 1], items[key] = key .. "=" .. value, value end,
  }))
  return table.concat(log, " ")
end
print(trace({ "b", "a" })) -- expect: 1 2 1=a 2=b
print(trace({ "b", "a", "c" })) -- expect: 1 3 2 1 2=b 1=a
print(trace({ "a", "c", "b" })) -- expect: 1 3 2 1 3 2=b 3=c
print(trace({ "a", "d", "b", "c", "e" })) -- expect: 1 5 3 1 5 3 4 3=c 4=b 2 3 2 1 4=d 2=b 3 5 4 3 5

-- Values that are decided as late as possible spoil every pivot. Up to this size, lua5.4 never picks one at random.
local values, list, decided, candidate, comparisons = {}, {}, 0, 0, 0
for index = 1, 258 do values[index], list[index] = math.huge, index end
table.sort(list, function(left, right)
  comparisons = comparisons + 1
  if values[left] == math.huge and values[right] == math.huge then
    decided = decided + 1
    values[left == candidate and left or right] = decided
  end
  candidate = values[left] == math.huge and left or values[right] == math.huge and right or candidate
  return values[left] < values[right]
end)
print(comparisons) -- expect: 17025
