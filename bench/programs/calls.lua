-- Plain, recursive and tail calls, with one and several results.
local scale = tonumber(arg[1]) or 1

local function fibonacci(n)
    if n < 2 then return n end
    return fibonacci(n - 1) + fibonacci(n - 2)
end

local function gcd(a, b)
    if b == 0 then return a end
    return gcd(b, a % b)
end

local function ordered(a, b)
    if a > b then return b, a end
    return a, b
end

local function hanoi(disks, from, to, spare)
    if disks == 0 then return 0 end
    return hanoi(disks - 1, from, spare, to) + 1 + hanoi(disks - 1, spare, to, from)
end

local total = 0
for _ = 1, 36 * scale do
    total = total + fibonacci(24) + hanoi(15, "left", "right", "middle")
    for i = 1, 12000 do
        local low, high = ordered(i * 7 % 1001, i % 613)
        total = total + gcd(high, low)
    end
end
print(total)
