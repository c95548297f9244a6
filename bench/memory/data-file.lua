-- Loads a data file whose records each have a different handful of a few hundred keys.
local count = math.floor(80000 * tonumber(arg[1] or 1))
local KEY_COUNT = 251

local state, row = 1, -1
local function read_row()
  row = row + 1
  if row == 0 then return "return {" end
  if row > count then return row == count + 1 and "}" or nil end
  state = state * 48271 % 2147483647
  local first, stride, fields = state % KEY_COUNT, state // KEY_COUNT % (KEY_COUNT - 1) + 1, {}
  for index = 1, 6 + row % 9 do
    fields[index] = ("skill_%d = %d"):format((first + index * stride) % KEY_COUNT, index)
  end
  return "{" .. table.concat(fields, ", ") .. "},\n"
end

local total = 0
for _, record in ipairs(assert(load(read_row))()) do
  for _, level in pairs(record) do total = total + level end
end
print(total)
