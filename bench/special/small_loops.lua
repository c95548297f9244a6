-- Loops that do little but what machine code helps least with. Without a name, lists them.
local count = math.floor(1e6 * (tonumber(arg[2]) or 1))
local cases = {}

cases["runs-once"] = function()
    for i = 1, count // 50 do load("local sum = 0 for i = 1, 20 do sum = sum + i end return sum + " .. i)() end
end

cases["barely-hot"] = function()
    for i = 1, count // 2000 do
        load("local t = {} for i = 1, 11000 do t[i % 7] = i * " .. i .. " if i % 3 == 0 then t.x = i end end")()
    end
end

cases["many-callees"] = function()
    local callees, sum = {}, 0
    for i = 1, 300 do callees[i] = load("return function(a) return a + " .. i .. " end")() end
    for i = 1, count do sum = callees[i % 300 + 1](sum) end
end

cases["many-varargs"] = function()
    local callees = {}
    for i = 1, 20 do callees[i] = load("return function(...) return ... end")() end
    for i = 1, count do callees[i % 20 + 1](i, i) end
end

cases["huge-callee"] = function()
    local huge = load("local a = ... if a < 0 then " .. ("a = a + 1 "):rep(9000) .. " end return a")
    for i = 1, count do huge(i) end
end

cases["switches"] = function()
    local resume = coroutine.wrap(function()
        while true do coroutine.yield(1) end
    end)
    for _ = 1, 2 * count do resume() end
end

cases["new-coroutines"] = function()
    for _ = 1, count // 5 do
        local resume = coroutine.wrap(function(a) return coroutine.yield(a) end)
        resume(1)
        resume()
    end
end

cases["to-be-closed"] = function()
    local closable = setmetatable({}, { __close = function() end })
    for _ = 1, count do
        local _ <close> = closable
    end
end

cases["sort-callback"] = function()
    local list = {}
    for _ = 1, count // 50000 do
        for i = 1, 10000 do list[i] = i * 7919 % 10007 end
        table.sort(list, function(a, b) return a > b end)
    end
end

cases["gsub-callback"] = function()
    local text = ("ab "):rep(1000)
    for _ = 1, count // 1000 do text = text:gsub("%a+", function(word) return word end) end
end

cases["errors"] = function()
    for i = 1, count // 2 do pcall(function() error(i) end) end
end

if arg[1] then return cases[arg[1]]() end
for name in pairs(cases) do print(name) end
