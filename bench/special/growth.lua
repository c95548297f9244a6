-- Runs one kind of work whose cost should grow in line with its size, and prints a result that depends on all of it.
--
--   growth.lua            lists the kinds
--   growth.lua KIND SIZE
local size = math.tointeger(tonumber(arg[2] or 0))
local names, kinds = {}, {}

---@param name string
---@param work fun(): any
local function kind(name, work)
    names[#names + 1], kinds[name] = name, work
end

-- Compiles `head`, `size` copies of `piece` with each # replaced by a serial number, and `tail`; then runs it.
local function run(head, piece, tail, ...)
    local numbered, index = piece:find("#", 1, true), 0
    local parts = { head, not numbered and piece:rep(size) or nil }
    while numbered and index < size do
        local block = {}
        for _ = 1, math.min(1000, size - index) do
            index = index + 1
            block[#block + 1] = piece:gsub("#", index)
        end
        parts[#parts + 1] = table.concat(block)
    end
    parts[#parts + 1] = tail
    local taken = 0
    local function read()
        taken = taken + 1
        local part = parts[taken]
        parts[taken] = false
        return part
    end
    return assert(load(read))(...)
end

local function count_keys(make_key)
    local set, count = {}, 0
    for index = 1, size do set[make_key(index)] = index end
    for _ in pairs(set) do count = count + 1 end
    return count
end

local ring = {}
ring.next, ring[1] = ring, ring
function ring:step() return self end

-- Source text.

kind("arithmetic", function() return run("local x = ... return x", " + x * x - x // x % x", "", 3) end)
kind("bitwise", function() return run("local x = ... return x", " | x & x ~ x << x >> x", "", 3) end)
kind("comparisons", function() return run("local x = ... return x", " == x", "", true) end)
kind("and-or", function() return run("local x = ... return x", " or x and x", "", false) end)
kind("condition", function() return run("local x = ... if x", " or x == 1", " then return 1 end return 2", false) end)
kind("call-chain", function() return run("return (...)", ".next[1]:step()", " == ...", ring) end)
kind("elseif", function() return run("local x = ... if x then", " elseif x then x = 1", " end return x", false) end)
kind("gotos", function() return run("local x = 0 ", "do goto l# x = 0 ::l#:: x = x + 1 end ", "return x") end)
kind("labels", function()
    local parts = { "local x = 0" }
    for index = 1, size // 32 do parts[index + 1] = ("if x < 0 then goto l%d end"):format(index) end
    for index = 1, size // 32 do parts[#parts + 1] = ("::l%d:: x = x + 1"):format(index) end
    return assert(load(table.concat(parts, " ") .. " return x"))()
end)
kind("constants", function() return run("local x ", "x = 'k#' x = #.5 ", "return x") end)
kind("functions", function() return run("local x = 1 ", "f = function() return x end ", "return f()") end)
kind("data-rows", function() return #run("return {", "{ id = #, name = 'n#', score = #.5 },\n", "}") end)
kind("data-numbers", function() return #run("return {", "#,", "}") end)
kind("data-keys", function() return run("return {", "k# = { #, true },\n", "}").k1[1] end)

-- Keys. All but the first collide under some common hash function.

kind("distinct-keys", function() return count_keys(function(index) return "key" .. index end) end)
kind("long-keys", function()
    local padding = ("x"):rep(30)
    return count_keys(function(index) return padding .. index .. padding end)
end)
kind("shifted-keys", function() return count_keys(function(index) return index << 40 end) end)
kind("multiple-keys", function() return count_keys(function(index) return index * 1023 * 16383 * 131071 end) end)
kind("close-floats", function() return count_keys(function(index) return 1 + index * 2 ^ -52 end) end)

-- Structures.

kind("queue", function()
    local queue, head, sum = {}, 1, 0
    for tail = 1, 4 * size do
        queue[tail] = tail
        if tail % 4 ~= 0 then sum, queue[head], head = sum + queue[head], nil, head + 1 end
    end
    return sum
end)

local function chain(name, link)
    kind(name, function()
        local first = {}
        local last, weak = first, setmetatable({}, { __mode = "k" })
        for _ = 1, size do last = link(last, weak) end
        collectgarbage()
        return first ~= last
    end)
end
chain("linked-list", function(last) return { last } end)
chain("closure-list", function(last) return function() return last end end)
chain("ephemeron-list", function(last, weak)
    weak[last] = {}
    return weak[last]
end)
kind("coroutine-list", function()
    local last
    for _ = 1, size // 10 do
        local thread = coroutine.wrap(function(held) return held, coroutine.yield() end)
        thread(last)
        last = thread
    end
    collectgarbage()
    return type(last())
end)

-- Sorting.

kind("sort-organ-pipe", function()
    local list = {}
    for index = 1, size do list[index] = math.min(index, size - index) end
    table.sort(list)
    return list[size]
end)
-- Decides each value as late as it can, so that every pivot turns out to be among the least.
kind("sort-adversary", function()
    local count, values, list, decided, candidate = size // 10, {}, {}, 0, 0
    for index = 1, count do values[index], list[index] = count, index end
    table.sort(list, function(left, right)
        if values[left] == count and values[right] == count then
            values[left == candidate and left or right], decided = decided, decided + 1
        end
        candidate = values[left] == count and left or values[right] == count and right or candidate
        return values[left] < values[right]
    end)
    return #list
end)

print(arg[1] and tostring(kinds[arg[1]]()) or table.concat(names, "\n"))
