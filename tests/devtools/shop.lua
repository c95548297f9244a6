-- A program for debugger.mjs, which never ends. It fails once the global `is_broken` is set.
-- luacheck: globals is_broken
local prices = { sword = 120, shield = 80.5 }

local function total(order, discount)
   local sum = 0
   for _, item in ipairs(order.items) do
      sum = sum + prices[item]
   end
   local due = sum - discount
   return due
end

local function serve(customer)
   while true do
      local order = { customer = customer, items = { "sword", "shield", is_broken and "wand" or nil } }
      coroutine.yield(total(order, 10))
   end
end

local next_bill = coroutine.wrap(serve)
while true do
   if next_bill("Ada") ~= 190.5 then print "a bill has changed" end
   for _ = 1, 1e5 do end
end
