-- Code that has run against a library function sees its replacement at once.
local function use()
    local sum = 0
    for _, value in ipairs { 1.5, 2.5 } do sum = sum + math.floor(value) end
    for _, value in pairs { 10 } do sum = sum + value end
    return sum, type(sum), ("abc"):sub(2, 2), select("#", 1, 2), (pcall(error))
end
for _ = 1, 20 do use() end
print(use()) -- expect: 13	number	b	2	false
math.floor = math.ceil
print(use()) -- expect: 15	number	b	2	false
function ipairs() return next, { 100 } end
function pairs() return function() end end
print(use()) -- expect: 100	number	b	2	false
function type() return "replaced" end
function select() return "chosen" end
function pcall() return "unprotected" end
string.sub = string.rep
print(use()) -- expect: 100	replaced	abc2abc	chosen	unprotected
getmetatable("").__index = { sub = function() return "other index" end }
print(use()) -- expect: 100	replaced	other index	chosen	unprotected
