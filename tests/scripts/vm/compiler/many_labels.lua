-- Gotos find their own labels among many, in whatever order those come.
local parts = { "local trail, wanted = {}, ..." }
for index = 1, 600 do parts[#parts + 1] = ("if wanted == %d then goto l%d end"):format(index, index) end
parts[#parts + 1] = "while true do if wanted == 0 then goto l7 end break end"
for step = 1, 600 do
    local index = step * 7 % 601
    parts[#parts + 1] = ("::l%d:: do return %d end"):format(index, index)
end
local source = table.concat(parts, "\n")
local jump = assert(load(source))
for index = 1, 600 do assert(jump(index) == index) end
print(jump(0), jump(-1)) -- expect: 7	7
print(load(source:gsub("::l300::", ""), "=jumps")) -- expect: nil	jumps:1202: no visible label 'l300' for <goto> at line 301
print(load("goto a\ngoto b\ngoto a\n::b:: local x ::a:: x()", "=jumps")) -- expect: nil	jumps:4: <goto a> at line 1 jumps into the scope of local 'x'
print(load("goto a\ngoto b\n::a::", "=jumps")) -- expect: nil	jumps:3: no visible label 'b' for <goto> at line 2
