-- Fields that the compiler forgets and reads again, because their statement is large, mean what they would have meant.
-- skip sample: its statement has to be large
local ballast = "{" .. ("0,"):rep(200000) .. "}"
local fields = [[
  x, up, known, global, -x, x .. "s", [x] = "keyed", name = { up, { a = x and known or 0 } }; (...), ...,
  function() return x end, count(),
]]
local function build(first)
    return assert(load([[
        local up, known <const>, calls = "up", 2.5, 0
        local function count() calls = calls + 1 return calls, "last" end
        global = "global"
        return function(x, ...) local x = { first = ]] .. first .. ",\n" .. fields:rep(100) .. "} return x end"))()
end
local small, large = build("{}")(-1, "a", "b"), build(ballast)(-1, "a", "b")
print(#small, #large, #large.first) -- expect: 1001	1001	200000
for index = 1, #small do assert(small[index] == large[index] or large[index]() == -1) end
print(table.unpack(large, 981, 988)) -- expect: -1	up	2.5	global	1	-1s	a	a
print(large[990], large[1000], large[1001], large[-1], large.name[2].a) -- expect: 99	100	last	keyed	2.5

local rows = "return { " .. ballast .. ",\n" .. ("{ 1 },\n"):rep(100)
print(pcall(load(rows .. "{ absent.field },\n1, 2 }", "=rows"))) -- expect: false	rows:102: attempt to index a nil value (global 'absent')
print(load(rows .. "{ 1 1 },\n1, 2 }", "=rows")) -- expect: nil	rows:102: '}' expected near '1'
