-- <close> variables close in reverse order on every way out of their block.
local resource = require "_resource"
do
    local a <close> = resource("a")
    local skipped <close> = false
    local b <close> = resource("b")
end
-- expect: close b	nil
-- expect: close a	nil
for i = 1, 3 do
    local item <close> = resource("item " .. i)
    if i == 2 then break end
end
-- expect: close item 1	nil
-- expect: close item 2	nil
do
    local left <close> = resource("by goto")
    goto after
end
::after:: -- expect: close by goto	nil
local function returns(...)
    local guard <close> = resource("after the results", function() return table.unpack({}, 1, 200) end)
    return select(2, ...)
end
print(returns(1, 2, 3))
-- expect: close after the results	nil
-- expect: 2	3
local function not_a_tail_call()
    local guard <close> = resource("after the call")
    return print("called")
end
not_a_tail_call()
-- expect: called
-- expect: close after the call	nil
local function snapshot()
    local value = "before"
    local guard <close> = resource("changer", function() value = "after" end)
    return value, 1
end
print(snapshot())
-- expect: close changer	nil
-- expect: before	1
for _ in next, { 1, 2 }, nil, resource("finished loop") do end -- expect: close finished loop	nil
for _ in next, { 1, 2 }, nil, resource("broken loop") do break end -- expect: close broken loop	nil
print((function() for key in next, { 1 }, nil, resource("returned loop") do return key end end)())
-- expect: close returned loop	nil
-- expect: 1
