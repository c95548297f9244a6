-- Errors, yields and the C runtime, across a module DLL.
local sample = require "sample"

assert(select(2, pcall(sample.call, sample.fail, 7)) == "failed with 7")
assert(select(2, pcall(sample.fail, {})):match "number expected, got table")

local resume = coroutine.wrap(function() return sample.call(sample.yield, "out") end)
assert(resume() == "out" and resume(1) == 1101)

assert(sample.call_on_fiber(function() return sample.call(error, "on a fiber", 0) end) == "on a fiber")

local file = assert(io.tmpfile())
file:write "Lua, "
sample.write_to(file, "module")
file:seek "set"
assert(file:read "a" == "Lua, module")
assert(select(2, sample.refuse()) == "name: File exists")

local path = package.searchpath("sample", package.cpath)
assert(select(3, package.loadlib(path, "luaopen_missing")) == "init")
assert(select(3, package.loadlib("missing.dll", "luaopen_sample")) == "open")
assert(select(2, pcall(require, "stranger")):match "it calls the Lua in other_lua.dll")

print "done"
