-- Runaway recursion by every route, singly and mixed, ends in a Lua error on a small C stack. So does the work that
-- needs most C stack, when it is started from the deepest point. The argument says whether profilers are recording.
local is_profiled = ...
local expect = dofile("expect.lua")
local profiler = require("tycho.profiler")

local function rethrow(succeeded, problem)
    if not succeeded then error(problem, 0) end
end

local function object(event, handler) return setmetatable({}, { [event] = handler }) end

local script = os.tmpname()
assert(io.open(script, "w")):write("package.loaded.continue()"):close()
local _ <close> = object("__close", function() os.remove(script) end)

-- A reader that gives `piece`, and then calls `body` in the middle of the chunk.
local function after(piece, body)
    return function()
        local first = piece
        piece = nil
        return first or body()
    end
end

-- Each calls `body` by way of C code, a protected call or a coroutine.
local routes = {
    gsub = function(body) ("x"):gsub(".", body) end,
    gsub_table = function(body) ("x"):gsub(".", object("__index", body)) end,
    format = function(body) return ("%s"):format(object("__tostring", body)) end,
    tostring = function(body) return tostring(object("__tostring", body)) end,
    print = function(body) print(object("__tostring", body)) end,
    sort = function(body) table.sort({ 1, 2, 3 }, body) end,
    sort_less = function(body) table.sort({ object("__lt", body), {} }) end,
    concat = function(body) return table.concat(object("__index", body), "", 1, 2) end,
    unpack = function(body) return table.unpack(object("__index", body), 1, 2) end,
    move = function(body) table.move({ 1 }, 1, 1, 1, object("__newindex", body)) end,
    time = function(body) return os.time(object("__index", body)) end,
    pairs = function(body) return pairs(object("__pairs", body)) end,
    coercion = function(body) return "1" + object("__add", body) end,
    load = function(body) rethrow(load(body)) end,
    load_later = function(body) rethrow(load(after(" ", body))) end,
    load_nested = function(body) rethrow(load(after("x = " .. ("{"):rep(40), body))) end,
    load_dump = function(body) rethrow(load(after("\27", body))) end,
    dofile = function(body)
        package.loaded.continue = body
        dofile(script)
    end,
    require = function(body)
        package.preload.deep = body
        require("deep")
    end,
    searcher = function(body)
        package.searchers[2] = body
        require("absent")
    end,
    pcall = function(body) rethrow(pcall(body)) end,
    -- A handler that fails is called again, which here would double the work at each level, on any Lua.
    handler = function(body)
        rethrow(false, (select(2, xpcall(error, function() return (select(2, pcall(body))) end))))
    end,
    wrap = function(body) coroutine.wrap(body)() end,
    resume = function(body) rethrow(coroutine.resume(coroutine.create(body))) end,
    close = function(body)
        local thread = coroutine.create(function()
            local _ <close> = object("__close", body)
            coroutine.yield()
        end)
        rethrow(coroutine.resume(thread))
        rethrow(coroutine.close(thread))
    end,
    -- A hook is off while it runs, but a new coroutine can have its own.
    hook = function(body)
        local thread = coroutine.create(type)
        debug.sethook(thread, body, "c")
        rethrow(coroutine.resume(thread, 1))
    end,
}

local function runs_away(name, first, second)
    local function step()
        first, second = second, first
        first(step)
    end
    local succeeded, problem = pcall(step)
    local is_named = not succeeded and (problem:find("C stack overflow") or problem:find("error in error handling"))
    assert(is_named, ("%s: %s"):format(name, problem))
end

for name, route in pairs(routes) do
    for _, other in ipairs({ name, "gsub", "load", "wrap", "pcall", "close" }) do
        runs_away(name .. " and " .. other, route, routes[other])
    end
end

-- These take no C stack.
local function deepen() return 1 + deepen() end
local function fill_stack(name, action) expect(name, "stack overflow", action) end
fill_stack("calls", deepen)
fill_stack("calls in a coroutine", coroutine.wrap(deepen))
fill_stack("__index", function() return object("__index", function(self) return self.x + 1 end).x end)
fill_stack("__concat", function() return object("__concat", function(self) return self .. "x" end) .. "x" end)
local function iterate()
    for _ in iterate do error("not reached") end
end
fill_stack("iterators", iterate)
local function close_again() local _ <close> = object("__close", close_again) end
fill_stack("__close", close_again)
assert(select(2, xpcall(deepen, debug.traceback)):find("skipping"))
assert(select(2, xpcall(deepen, deepen)) == "error in error handling")

-- A finalizer's error is only a warning, and a collection cannot start inside one.
local finalized_count = 0
local function finalize()
    finalized_count = finalized_count + 1
    object("__gc", finalized_count < 300 and finalize or nil)
    collectgarbage()
    runs_away("__gc", routes.gsub, routes.gsub)
end
object("__gc", finalize)
for _ = 1, 3 do collectgarbage() end
assert(finalized_count >= 3)
finalized_count = math.huge

local deep_sources = {}
for opening, closing in pairs({ ["function() return "] = " end", ["{ a = "] = "}", ["x and ("] = ")", ["f("] = ")" }) do
    for _, depth in ipairs({ 10, 45, 90, 190 }) do
        deep_sources[#deep_sources + 1] = "a, b = 1, " .. opening:rep(depth) .. "x" .. closing:rep(depth)
    end
end
local nested_functions = assert(load(("function f() "):rep(190) .. ("end "):rep(190)))
local nested_dump = string.dump(nested_functions)
local numbers = {}
for index = 1, 300 do numbers[index] = index * 7919 % 307 end

local function work_hard()
    for _, source in ipairs(deep_sources) do
        local compiled, problem = load(source)
        assert(compiled or problem:find("C stack overflow") or problem:find("error in error handling"), problem)
    end
    assert(#string.dump(nested_functions) == #nested_dump and load(nested_dump) and loadfile(script))
    assert(("xy"):rep(199):find(("x?y"):rep(199)) and debug.traceback() and ("%99.99f"):format(1e308))
    table.sort(table.move(numbers, 1, #numbers, 1, {}), math.ult)
    object("__gc", function() end)
    collectgarbage("step")
    if is_profiled then profiler.stackshot({ frames = 5 }) end
end

-- At every tenth level, and in a message handler, which may go deeper still.
local trace = is_profiled and profiler.tracer({ frames = 1 })
if trace then trace:begin_frame("deep") end
for _, name in ipairs({ "gsub", "format", "load", "dofile", "close" }) do
    local depth, worked_count = 0, 0
    local function step()
        depth = depth + 1
        if depth % 10 == 5 and pcall(work_hard) then worked_count = worked_count + 1 end
        routes[name](step)
    end
    assert(not xpcall(step, function() pcall(work_hard) end) and worked_count >= 19, name)
end
if trace then
    trace:end_frame()
    local function save(depth)
        if depth > 0 then return routes.gsub(function() save(depth - 1) end) end
        trace:save(script)
        profiler.snapshot(script)
    end
    save(190)
end
