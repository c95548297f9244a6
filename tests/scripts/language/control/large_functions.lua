-- Functions with many constants, long jumps and big constructors still compile to the right thing.
local count = os.getenv "KEEP_LIGHT" and 300 or 70000
local function generate(line_count, line)
    local lines = {}
    for i = 1, line_count do lines[i] = line:gsub("@", i) end
    return table.concat(lines, "\n")
end
local fields = load("local t = {}\n" .. generate(count, "t.key@ = @.5") .. "\nreturn t")()
print(fields["key" .. count] - count, fields.key1) -- expect: 0.5	1.5
local terms = count * 4 // 7 -- lua5.4 limits the length of a loop
local jumps = load("local sum = 0 for _ = 1, 2 do if ... then\n" .. generate(terms, "sum = sum + @") .. [[
    end end return sum]])
print(jumps(true) == terms * (terms + 1), jumps(false)) -- expect: true	0
local list = load("return {" .. generate(count, "@,") .. "...}")("last")
for index = 1, count do assert(list[index] == index) end
print(#list - count, list[count + 1]) -- expect: 1	last
print(load("return " .. generate(count, "... +") .. " 0")(2) / count) -- expect: 2.0
print(load(generate(190, "local v@ = @") .. "\nreturn function() return v1 + v190 end")()()) -- expect: 191
