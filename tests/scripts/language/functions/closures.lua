-- Closures share a variable while it lives and after its scope ends; each iteration has its own.
local function counter()
    local count = 0
    return function() count = count + 1 end, function() return count end
end
local bump, read = counter()
local _, other = counter()
bump(); bump()
print(read(), other()) -- expect: 2	0
local made = {}
for i = 1, 2 do made[#made + 1] = function() i = i + 10; return i end end
for _, word in ipairs { "a", "b" } do made[#made + 1] = function() return word end end
print(made[1](), made[1](), made[2](), made[3](), made[4]()) -- expect: 11	21	12	a	b
local n = 0
made = {}
repeat
    n = n + 1
    local own = n
    made[n] = function() return own end
until made[n]() == 2
while true do
    local own = "broke"
    made[3] = function() return own end
    if own then break end
end
local _, _, _ = 7, 8, 9
print(made[1](), made[2](), made[3]()) -- expect: 1	2	broke
local function outer()
    local depth = 1
    return function() return function() depth = depth + 1; return depth end end
end
local middle = outer()
print(middle()(), middle()()) -- expect: 2	3
local escaped
pcall(function()
    local value = "survives an error"
    escaped = function() return value end
    error("stop")
end)
print(escaped()) -- expect: survives an error
local open = 0
local function deep(levels)
    if levels > 0 then deep(levels - 1) end
    open = open + 1
end
deep(500)
print(open) -- expect: 501
