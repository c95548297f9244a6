-- Chains and lists of any length compile without deep recursion.
-- skip lua5.4: it takes minutes over long chains of jumps
local count = os.getenv "KEEP_LIGHT" and 100 or 200000
local function run(source, ...) return assert(load(source))(...) end

print(run("local x = ... return x" .. (" + x"):rep(count), 1) - count) -- expect: 1
print(run("return 1" .. (" + 1"):rep(count)) - count) -- expect: 1
print(run("local x = ... return x" .. (" and x"):rep(count) .. " and 'all'", true)) -- expect: all
print(run("local x = ... return x" .. (" or x and x"):rep(count) .. " or 'none'", false)) -- expect: none
print(run("local x = ... if x" .. (" or x == 1"):rep(count) .. " then return 1 end return 2", false)) -- expect: 2
print(run("local x = ... return x" .. (" == x"):rep(count), true)) -- expect: true

local ring = { name = "ring" }
ring.next, ring[1] = ring, ring
function ring:step() return self end
print(run("return (...)" .. (".next[1]:step()"):rep(count) .. ".name", ring)) -- expect: ring
print(run("local x = ... if x == 0 then" .. (" elseif x == 1 then"):rep(count) .. " else return 'else' end", 2)) -- expect: else

local rows = {}
for index = 1, count do
  rows[index] = ("{ id = %d, name = 'n%d', %s },"):format(index, index, index % 2 == 0 and 1 or "")
end
rows = run("return {" .. table.concat(rows, "\n") .. "}")
local odd = count * 7 // 20 | 1
print(#rows == count, rows[count].id == count, rows[count][1], rows[odd].name == "n" .. odd) -- expect: true	true	1	true
print(#run("return '" .. ("\\n"):rep(count) .. "'") / count) -- expect: 1.0
print(#run("return [[" .. ("a\r\n"):rep(count) .. "]]") / count) -- expect: 2.0
