-- goto continues, leaves nested loops and jumps back; each pass makes fresh locals.
local odd = {}
for i = 1, 6 do
    if i % 2 == 0 then goto continue end
    local label = "#" .. i
    odd[#odd + 1] = label
    ::continue::
end
print(table.concat(odd, " ")) -- expect: #1 #3 #5
local found
for row = 1, 5 do
    for column = 1, 5 do
        if row * column == 12 then
            found = function() return row, column end
            goto done
        end
    end
end
::done::
print(found()) -- expect: 3	4
local readers = {}
do
    ::again::
    local own = #readers + 1
    readers[own] = function() return own end
    if own < 3 then goto again end
end
print(readers[1](), readers[2](), readers[3]()) -- expect: 1	2	3
print(load("goto nowhere", "=chunk")) -- expect: nil	chunk:1: no visible label 'nowhere' for <goto> at line 1
print(load("goto skip; local x; ::skip:: print(x)", "=chunk"))
-- expect: nil	chunk:1: <goto skip> at line 1 jumps into the scope of local 'x'
print(load("::twice:: do ::twice:: end", "=chunk")) -- expect: nil	chunk:1: label 'twice' already defined on line 1
print(load("::outer:: return function() goto outer end", "=chunk"))
-- expect: nil	chunk:1: no visible label 'outer' for <goto> at line 1
print(load("repeat goto last; local x; ::last:: until x", "=chunk"))
-- expect: nil	chunk:1: <goto last> at line 1 jumps into the scope of local 'x'
print(load("break", "=chunk")) -- expect: nil	chunk:1: break outside loop at line 1
