local function spin(count)
  local sum = 0
  for i = 1, count do sum = sum + i % 7 end
  return sum
end

local function hold(count)
  local items = {}
  for i = 1, count do items[i] = string.rep("x", 1000) .. i end
  return items
end

local items = hold(300)
spin(5000000)
package.loaded.items = items
