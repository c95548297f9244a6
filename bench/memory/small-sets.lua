-- Very many sets, each of one to three objects.
local count = math.floor(400000 * tonumber(arg[1] or 1))

local tags, sets = { {}, {}, {} }, {}
for index = 1, count do
  local set = { [tags[1]] = true }
  if index % 4 == 0 then set[tags[2]] = true end
  if index % 16 == 0 then set[tags[3]] = true end
  sets[index] = set
end

local members = 0
for _, set in ipairs(sets) do
  for _ in pairs(set) do members = members + 1 end
end
print(members)
