-- Creating closures, sharing upvalues between them, and passing them to higher-order functions.
local scale = tonumber(arg[1]) or 1

local function counter()
    local count = 0
    return function(step) count = count + step end, function() return count end
end

local function range(last)
    local i = 0
    return function()
        i = i + 1
        if i <= last then return i end
    end
end

local function map(source, transform)
    return function()
        local value = source()
        if value then return transform(value) end
    end
end

local function filter(source, keep)
    return function()
        for value in source do
            if keep(value) then return value end
        end
    end
end

local function compose(f, g)
    return function(x) return f(g(x)) end
end

local function adder(n)
    return function(x) return x + n end
end

local total = 0
for round = 1, 100000 * scale do
    local add, read = counter()
    local shift = compose(adder(round % 10), function(x) return x * 2 end)
    for value in map(filter(range(20), function(x) return x % 3 ~= 0 end), shift) do add(value) end
    total = total + read()
end
print(total)
