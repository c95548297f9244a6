-- Every metamethod that an operator calls can yield, and the operation then finishes.
local meta = {}
for event in ("add sub mul div mod pow idiv band bor bxor shl shr unm bnot len"):gmatch("%a+") do
    meta["__" .. event] = function() return coroutine.yield(event) end
end
for event in ("concat eq lt le index newindex call"):gmatch("%a+") do
    meta["__" .. event] = function() return (coroutine.yield(event)) end
end
local function drive(body, reply)
    local task = coroutine.create(load("local o, p = ...; " .. body))
    local events, _, value = {}, coroutine.resume(task, setmetatable({}, meta), setmetatable({}, meta))
    while coroutine.status(task) == "suspended" do
        events[#events + 1] = value
        _, value = coroutine.resume(task, reply)
    end
    return table.concat(events, " "), value
end
print(drive("return (o + 1) + (1 - o) + o * p + o / 2 + o % 2 + o ^ 2 + o // 2", 1))
-- expect: add sub mul div mod pow idiv	7
print(drive("return (o & 1) + (1 | o) + (o ~ p) + (o << 1) + (1 >> o) + -o + ~o + #o", 1))
-- expect: band bor bxor shl shr unm bnot len	8
print(drive("return 'a' .. o .. 'b' .. 'c' .. p .. 'd'", "R")) -- expect: concat concat	aR
print(drive("return tostring(o == p) .. tostring(o ~= p) .. tostring(o < 1) .. tostring(1 >= o)", 0))
-- expect: eq eq lt le	truefalsetruetrue
print(drive("if o < p or o <= p or o == p then return 'taken' end return 'not taken'", false))
-- expect: lt le eq	not taken
print(drive("o.x, o[1] = 1, 2; return o.x + o[1] + o[p] + o()", 2))
-- expect: newindex newindex index index index call	8
print(drive("return o:method()", type)) -- expect: index	table
print(drive("local _ENV = o; global = 1; return global", "value")) -- expect: newindex index	value
meta.__le = nil
print(drive("return o <= p", true)) -- expect: lt	false
meta.__index = coroutine.yield
local native = coroutine.wrap(function() return setmetatable({}, meta).key .. "!" end)
print(select(2, native()), native("from a native metamethod")) -- expect: key	from a native metamethod!
