-- The debug library's view of functions, frames, upvalues and hooks, in this coroutine and in others.
local shared = "up"
local function sample(first, ...)
    local second = coroutine.yield(shared)
    return first, second
end
local info = debug.getinfo(sample, "SufL")
print(info.what, info.short_src, info.nups, info.nparams, info.isvararg, info.func == sample, info.currentline)
-- expect: Lua	library.lua	2	1	true	true	nil
print(info.activelines[info.linedefined + 1], debug.getinfo(type).what, debug.getinfo(100)) -- expect: true	C	nil
print(pcall(debug.getinfo, 1, "X")) -- expect: false	bad argument #2 to 'debug.getinfo' (invalid option)

local thread = coroutine.create(sample)
coroutine.resume(thread, "a", "extra")
print(debug.getlocal(sample, 1), debug.getlocal(thread, 1, -1)) -- expect: first	(vararg)	extra
print(debug.setlocal(thread, 1, 1, "b"), debug.setlocal(thread, 1, 50, "c")) -- expect: first	nil
print((debug.traceback(thread, "message"):gsub("%d+", "N"):gsub("\n\t?", " / ")))
-- expect: message / stack traceback: / [C]: in function 'coroutine.yield' / library.lua:N: in function <library.lua:N>
print(coroutine.resume(thread, "d")) -- expect: true	b	d
print(pcall(debug.getlocal, 100, 1)) -- expect: false	bad argument #1 to 'debug.getlocal' (level out of range)
print(debug.traceback(info) == info) -- expect: true
local function descend(depth) return (depth == 0 and debug.traceback() or descend(depth - 1)) end
print(coroutine.wrap(descend)(40):match("%(skipping %d+ levels%)"), coroutine.wrap(descend)(21):find("skipping"))
-- expect: (skipping 19 levels)	nil

local other = "other"
local function read_shared() return shared end
local function read_other() return other end
print(debug.setupvalue(read_shared, 1, "changed"), debug.getupvalue(read_shared, 1)) -- expect: shared	shared	changed
debug.upvaluejoin(read_other, 1, read_shared, 1)
print(read_other(), debug.upvalueid(read_other, 1) == debug.upvalueid(read_shared, 1), debug.upvalueid(read_other, 2))
-- expect: changed	true	nil

debug.sethook(thread, read_other, "lc", 5)
print(debug.gethook(), debug.gethook(thread) == read_other, select(2, debug.gethook(thread)))
-- expect: nil	true	cl	5
print(debug.getuservalue(io.stdout), debug.setuservalue(io.stdout, 1), debug.getregistry()._LOADED == package.loaded)
-- expect: nil	nil	true
