-- A weak key's value may lead to the next key through other objects, and through other weak tables.
local LENGTH = 300

local function count(tables)
  local total = 0
  for _, entries in ipairs(tables) do
    for _ in pairs(entries) do total = total + 1 end
  end
  return total
end

-- Returns the first key, and the one in the middle. `wrap` hides the next key inside a value.
local function build(tables, wrap)
  local first, middle = {}, nil
  local key = first
  for step = 1, LENGTH do
    local next_key = {}
    tables[#tables - step % #tables][key] = wrap(next_key)
    if step == LENGTH // 2 then middle = next_key end
    key = next_key
  end
  return first, middle
end

local function try(table_count, wrap)
  local tables, held = {}, {}
  for index = 1, table_count do tables[index] = setmetatable({}, { __mode = "k" }) end
  held.first, held.middle = build(tables, wrap)
  local counts = {}
  for _, dropped in ipairs({ "nothing", "first", "middle" }) do
    held[dropped] = nil
    collectgarbage()
    counts[#counts + 1] = count(tables)
  end
  print(table.unpack(counts))
end

try(1, function(key) return { key } end) -- expect: 300	150	0
try(7, function(key) return function() return key end end) -- expect: 300	150	0
try(LENGTH, function(key) return key end) -- expect: 300	150	0

-- Each value is a weak table that marking has not met yet, whose key was reached before it.
local root = {}
local nested = setmetatable({}, { __mode = "k" })
do
  local key = root
  for _ = 1, LENGTH do
    local next_key = {}
    nested[key] = setmetatable({ [key] = next_key }, getmetatable(nested))
    key = next_key
  end
end
collectgarbage()
print(count({ nested }), root ~= nil) -- expect: 300	true
