-- Errors, tracebacks and the debug library see each frame of hot code, inlined or not, with its latest values.
local hot = require "_hot"

local function describe()
    local frames = {}
    for level = 2, 4 do
        local info = debug.getinfo(level, "nlt")
        local _, first = debug.getlocal(level, 1)
        frames[#frames + 1] = ("%s:%d(%s)%s"):format(info.name, info.currentline, first, info.istailcall and "!" or "")
    end
    return table.concat(frames, " ")
end

local seen
local function inner(x)
    x = x + 0.5
    if x > hot.TURNS then seen = describe() end
    return x
end
local function middle(y) return inner(y) + 1 end
local function tail(z) return middle(z) end
local function loop(sum, f)
    for i = 1, hot.TURNS do sum = sum + f(i) end
    return seen
end
print(loop(0, middle)) -- expect: inner:17(3000.5) f:20(3000) loop:23(4502998.5)
print(loop(0, tail)) -- expect: inner:17(3000.5) nil:20(3000)! loop:23(4502998.5)
local adds = setmetatable({}, { __add = function(_, i) return (inner(i)) end })
print((loop(0, function(i) return adds + i end):gsub("table: %w+", "table")))
-- expect: inner:17(3000.5) add:28(table) f:29(3000)

local items = {}
for i = 1, hot.LATE do items[i] = { size = i } end
local function size_of(item) return item.size end
print(pcall(loop, 0, function(i) return size_of(items[i]) + 1 end))
-- expect: false	frames.lua:34: attempt to index a nil value (local 'item')
print(pcall(loop, 0, function(i) return i // (hot.LATE - i) end))
-- expect: false	frames.lua:37: attempt to divide by zero
local function blame_caller(i) if i == hot.LATE then error("too late", 2) end return i end
print(pcall(loop, 0, blame_caller)) -- expect: false	frames.lua:23: too late

-- What the loop had done before the error stays done.
local count, half = 0, 0.0
print(pcall(function() -- expect: false	2500	1250.0
    for i = 1, hot.TURNS do count, half = count + 1, half + 0.5 + 0 * size_of(items[i]) end
end), count, half)

-- Each count of arguments and results, at places that were compiled for two.
local function pass(...) return ... end
local function spread(n) return table.unpack(items, 1, n) end
local function counts(n)
    local a, b, c = pass(spread(n))
    return select("#", pass(spread(n))) .. (a and "a" or "") .. (b and "b" or "") .. (c and "c" or "") ..
        #{ pcall(spread, n) }
end
hot.warm(counts, 2)
print(counts(0), counts(1), counts(3), counts(9), counts(300), counts(2)) -- expect: 01	1a2	3abc4	9abc10	300abc301	2ab3
local function status(n) return (pass(pcall(spread, n))) end
local successes = 0
for i = 1, hot.TURNS do successes = successes + (status(i % 12) == true and 1 or 0) end
print(successes) -- expect: 3000
