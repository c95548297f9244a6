-- For counts.mjs: makes objects when the console asks. Some of its code never runs, and é and 😀 come before all of it.
-- luacheck: globals make shelves
shelves = {}

local function recycle(list)
   for index = #list, 1, -1 do list[index] = nil end
end

function make(name, count)
   local class, list = { __name = name }, {}
   for index = 1, count do
      list[index] = setmetatable({ serial = index }, class)
   end
   if count > 1e6 then
      recycle(list)
   end
   shelves[name] = list
end

make("Old", 100)
while true do os.execute "sleep 0.02" end
