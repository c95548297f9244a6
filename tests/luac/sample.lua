-- Uses most instructions, and only the globals that damage.lua gives it.
local Account = { limit = 100000, rate = 1.5, tags = { "a", "b" }, hooks = { open = function(x) return x end } }
Account.__index = Account

function Account:deposit(amount, ...)
   if amount > 1000 or amount < 0.5 then return nil, "refused" end
   self.balance = (self.balance or 0) + amount * self.rate
   return select("#", ...), ...
end

local function mix(a, b)
   return (a + 1 - b) % 7 // 2 ^ b, a << 2 | b >> 1 ~ 1 << a & ~b, -a / 3, not a, a == b, 3 - a
end

local function each(list, visit)
   for index, item in next, list do visit(index, item) end
end

local log, account = {}, setmetatable({}, Account)
for step = 1, 5, 2 do
   local guard <close> = setmetatable({}, { __close = function() log[#log + 1] = step end })
   if step == 3 then goto continue end
   log[#log + 1] = account:deposit(step, guard)
   ::continue::
end
each({ mix(3, 2) }, function(index, item) log[index] = index .. ":" .. (item and "yes" or "no") end)
while #log > 4 do log[#log] = nil end
return log[1], log[4], account.balance, select(2, pcall(mix, {}))
