-- What tagged_host.c runs. A frame holds its caller's place in fewer bits than a pointer has, so most of this is calls.
local checks = {}

local function here() return debug.getinfo(2, "l").currentline end
local function tail() return debug.getinfo(2, "l").currentline, "not a tail call" end

function checks.check_lines()
    local line = debug.getinfo(1, "S").linedefined
    assert(here() == line + 2)
    assert((function(...) return tail(...) end)(1, 2) == line + 3)
    assert(select(2, pcall(function() return (here()) end)) == line + 4)
    assert(setmetatable({}, { __index = here }).key == line + 5)
    assert(select(2, pcall(function() string.rep() end)):find(":" .. line + 6 .. ": bad argument #1 to 'rep'"))
    local thread = coroutine.create(function() coroutine.yield() return (here()) end)
    coroutine.resume(thread)
    assert(debug.getinfo(thread, 1, "l").currentline == line + 7)
    assert(select(2, coroutine.resume(thread)) == line + 7)
    local hooked = {}
    debug.sethook(function(_, number) hooked[#hooked + 1] = number - line end, "l")
    math.abs(1)
    debug.sethook()
    assert(table.concat(hooked, " ") == "13 14")
end

function checks.check_moves()
    local function descend(depth)
        local captured = depth
        local function read() return captured end
        return (depth > 0 and descend(depth - 1) or 0) + read()
    end
    assert(descend(5000) == 5000 * 5001 // 2)
    collectgarbage()
    -- Keeping few of many functions has the collector compact their code.
    local survivors = {}
    for index = 1, 3000 do
        local chunk = assert(load(("\n"):rep(index % 7) .. "return (...)() + " .. index))
        if index % 100 == 0 then survivors[index] = chunk end
    end
    collectgarbage()
    for index, chunk in pairs(survivors) do assert(chunk(here) == index % 7 + 1 + index) end
end

function checks.check_collectors()
    for _, mode in ipairs { "incremental", "generational" } do
        collectgarbage(mode)
        local weak, strong, finalized = setmetatable({}, { __mode = "k" }), {}, 0
        local class = { __gc = function() finalized = finalized + 1 end }
        for index = 1, 5000 do
            local key = setmetatable({ name = "key " .. index }, class)
            weak[key] = { key }
            if index % 10 == 0 then strong[key] = index end
        end
        collectgarbage()
        collectgarbage()
        assert(finalized == 4500)
        for key, value in pairs(weak) do assert(value[1] == key and key.name == "key " .. strong[key]) end
    end
end

local function spin()
    local sum = 0
    for index = 1, 300000 do sum = sum + index % 7 end
    return sum
end

local function keep()
    checks.kept = {}
    for index = 1, 100 do checks.kept[index] = ("kept "):rep(2000) end
end

local function work()
    checks.spin_line, checks.sum = here(), spin()
    checks.keep_line = here() + #{ keep() }
end
checks.work = work

return checks
