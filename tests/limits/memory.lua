-- Under `ulimit -v`, whatever grows without end meets a memory error, after which the state still works.
local expect = dofile("expect.lua")

local function exhausts(name, action)
    expect(name, "not enough memory", action)
    collectgarbage()
    assert(#("x"):rep(1 << 20) == 1 << 20)
end

assert(not pcall(string.rep, "x", 1 << 28), "run this with less than 256 MiB of address space")

exhausts("one string", function() return ("x"):rep((1 << 31) - 1) end)
exhausts("doubling a string", function()
    local text = "x"
    while true do text = text .. text end
end)
exhausts("a buffer", function() return ("x"):rep(1 << 16):gsub(".", ("y"):rep(1 << 16)) end)
exhausts("a file without end", function()
    local file <close> = assert(io.open("/dev/zero"))
    return file:read("a")
end)
exhausts("source without end", function()
    local piece = (" "):rep(1 << 16)
    error(select(2, load(function() return piece end)), 0)
end)
exhausts("a statement too large", function() error(select(2, load("return x" .. ("+x"):rep(4000000))), 0) end)
exhausts("an array", function()
    local list = {}
    while #list >= 0 do list[#list + 1] = true end
end)
exhausts("a hash", function()
    local set = {}
    for index = 1, math.huge do rawset(set, -index, true) end
end)
exhausts("a linked list", function()
    local list
    while true do list = { list } end
end)
exhausts("coroutines", function()
    local list
    while true do list = { list, coroutine.create(print) } end
end)
