-- A local's scope starts after its statement, and an inner one hides an outer one.
local x = 1
do
    local x = x + 1
    local x = x * 10
    print(x)
end -- expect: 20
print(x) -- expect: 1
local function recursive(n) return n == 0 and "bottom" or recursive(n - 1) end
local plain = function() return plain end
print(recursive(3), plain()) -- expect: bottom	nil
for _ = 1, 2 do
    local unset
    print(unset)
    unset = true
end
-- expect: nil
-- expect: nil
