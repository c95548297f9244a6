-- Variable arguments: select, packing, unpacking, and forwarding through wrappers and an event emitter.
local scale = tonumber(arg[1]) or 1
local unpack = table.unpack or unpack

local function sum(...)
    local total = 0
    for i = 1, select("#", ...) do total = total + (select(i, ...) or 0) end
    return total
end

local function largest(...)
    local best = 0
    for _, value in ipairs({ ... }) do
        if value > best then best = value end
    end
    return best
end

local function doubled(first, ...)
    if first then return first * 2, doubled(...) end
end

local calls = 0
local function counted(f)
    return function(...)
        calls = calls + 1
        return f(...)
    end
end

local function deferred(f, ...)
    local arguments = { n = select("#", ...), ... }
    return function() return f(unpack(arguments, 1, arguments.n)) end
end

local listeners = { counted(sum), counted(counted(largest)) }
local function emit(...)
    local total = 0
    for i = 1, #listeners do total = total + listeners[i](...) end
    return total
end

local total = 0
for i = 1, 130000 * scale do
    total = total + emit(i % 7, 2, 3) + sum(doubled(1, i % 5, 3, 4)) + deferred(sum, 1, nil, i % 3)()
end
print(total, calls)
