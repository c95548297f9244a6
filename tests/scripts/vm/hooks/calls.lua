-- Call and return hooks see Lua functions, tail calls, metamethods and every library function.
local function events(body)
    local seen = {}
    debug.sethook(function(event)
        local mark = event == "call" and ">" or event == "return" and "<" or ">>"
        seen[#seen + 1] = mark .. (debug.getinfo(2, "n").name or "?")
    end, "cr")
    body()
    debug.sethook()
    return table.concat(seen, " ", 3, #seen - 2)
end
local function leaf() end
local function tail() return leaf() end
print(events(function() leaf(); tail() end)) -- expect: >leaf <leaf >tail >>? <?
print(events(function() local _ = math.floor(1.5) + select("#") + #type(1) + ("a"):byte() end))
-- expect: >floor <floor >select <select >type <type >byte <byte
print(events(function() for _ in ipairs { 1 } do end end))
-- expect: >ipairs <ipairs >for iterator <for iterator >for iterator <for iterator
print(events(function() for _ in pairs { 1 } do end end))
-- expect: >pairs <pairs >for iterator <for iterator >for iterator <for iterator
print(events(function() pcall(leaf); pcall(error) end)) -- expect: >pcall >? <? <pcall >pcall >? <pcall
print(events(function() local _ = setmetatable({}, { __index = leaf }).x end))
-- expect: >setmetatable <setmetatable >index <index
