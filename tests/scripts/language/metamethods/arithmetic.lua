-- Each operator finds its metamethod on either operand and passes the operands in source order.
local meta = {}
local object = setmetatable({}, meta)
local function show(value) return value == object and "obj" or tostring(value) end
for event in ("add sub mul div mod pow idiv band bor bxor shl shr concat unm bnot len"):gmatch("%a+") do
    meta["__" .. event] = function(a, b) return event .. "(" .. show(a) .. "," .. show(b) .. ")", "dropped" end
end
local two = 2
for _, operator in ipairs { "+", "-", "*", "/", "%", "^", "//", "&", "|", "~", "<<", ">>", ".." } do
    local source = ("local o, n = ...; return o @ 1, 1 @ o, o @ n, 1.5 @ o"):gsub("@", { ["@"] = operator })
    print(load(source)(object, two))
end
-- expect: add(obj,1)	add(1,obj)	add(obj,2)	add(1.5,obj)
-- expect: sub(obj,1)	sub(1,obj)	sub(obj,2)	sub(1.5,obj)
-- expect: mul(obj,1)	mul(1,obj)	mul(obj,2)	mul(1.5,obj)
-- expect: div(obj,1)	div(1,obj)	div(obj,2)	div(1.5,obj)
-- expect: mod(obj,1)	mod(1,obj)	mod(obj,2)	mod(1.5,obj)
-- expect: pow(obj,1)	pow(1,obj)	pow(obj,2)	pow(1.5,obj)
-- expect: idiv(obj,1)	idiv(1,obj)	idiv(obj,2)	idiv(1.5,obj)
-- expect: band(obj,1)	band(1,obj)	band(obj,2)	band(1.5,obj)
-- expect: bor(obj,1)	bor(1,obj)	bor(obj,2)	bor(1.5,obj)
-- expect: bxor(obj,1)	bxor(1,obj)	bxor(obj,2)	bxor(1.5,obj)
-- expect: shl(obj,1)	shl(1,obj)	shl(obj,2)	shl(1.5,obj)
-- expect: shr(obj,1)	shr(1,obj)	shr(obj,2)	shr(1.5,obj)
-- expect: concat(obj,1)	concat(1,obj)	concat(obj,2)	concat(1.5,obj)
print(-object, ~object, #object) -- expect: unm(obj,obj)	bnot(obj,obj)	len(obj,obj)
print("10" + object, object - -1, object + 0, object * 1, object << -1, object ^ 2, object ^ 0.5)
-- expect: add(10,obj)	sub(obj,-1)	add(obj,0)	mul(obj,1)	shl(obj,-1)	pow(obj,2)	pow(obj,0.5)
print("a" .. "b" .. object .. "c" .. "d") -- expect: abconcat(obj,cd)
local other = setmetatable({}, { __add = function() return "other" end })
print(other + object, {} + other, (object + other):sub(1, 7)) -- expect: other	other	add(obj
