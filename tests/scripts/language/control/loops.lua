-- while, repeat, break and the branches of if.
local n = 0
repeat
    local done = n >= 2
    n = n + 1
until done
print(n) -- expect: 3
while true do
    n = n + 1
    for _ = 1, 10 do break end
    if n > 5 then break end
end
print(n) -- expect: 6
while nil do error("never") end
repeat n = n + 1 until true
print(n) -- expect: 7
local function grade(score)
    if score > 89 then return "A" elseif score > 79 then return "B" elseif false then return "?" else return "C" end
end
print(grade(90), grade(80), grade(79.0 - 1)) -- expect: A	B	C
