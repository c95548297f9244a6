-- Functions with many constants, long jumps and big constructors still compile to the right thing.
-- skip stress: builds chunks with tens of thousands of constants
local function generate(count, line)
    local lines = {}
    for i = 1, count do lines[i] = line:gsub("@", i) end
    return table.concat(lines, "\n")
end
local fields = load("local t = {}\n" .. generate(70000, "t.key@ = @.5") .. "\nreturn t.key70000 + 0.25, t.key1")
print(fields()) -- expect: 70000.75	1.5
local jumps = load("local sum = 0 for _ = 1, 2 do if ... then\n" .. generate(40000, "sum = sum + @") .. [[
    end end return sum]])
print(jumps(true), jumps(false)) -- expect: 1600040000	0
local list = load("return {" .. generate(70000, "@,") .. "...}")("last")
print(#list, list[51], list[65537], list[70001]) -- expect: 70001	51	65537	last
print(load("return " .. generate(20000, "... +") .. " 0")(2)) -- expect: 40000
print(load(generate(190, "local v@ = @") .. "\nreturn function() return v1 + v190 end")()()) -- expect: 191
