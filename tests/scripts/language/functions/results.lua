-- Arguments and results are cut or padded with nil; only the last expression in a list expands.
local function none() end
local function three() return 1, 2, 3 end
local function pair(a, b) return a, b end
print(pair(), pair(1)) -- expect: nil	1	nil
print(pair(1, 2, 3)) -- expect: 1	2
print(three(), three()) -- expect: 1	1	2	3
print((three()), (none())) -- expect: 1	nil
print(select("#", none()), select("#", none(), none()), select("#", (none())), #{ three(), three() }, #{ (three()) })
-- expect: 0	1	1	4	1
local a, b, c, d = three()
print(a, b, c, d) -- expect: 1	2	3	nil
local function fresh() local x, y; return x, y end
three()
print(fresh()) -- expect: nil	nil
print(select("#", table.unpack({}, 1, 5000)), (select(-1, pair(table.unpack({ 1, 2 }, 1, 5000)))))
-- expect: 5000	2
local object = { inner = { name = "inner" } }
function object.inner:describe(suffix) return self.name .. suffix end
print(object.inner:describe "!", object.inner.describe({ name = "other" }, "?"), type { }, #pair [[long]])
-- expect: inner!	other?	table	4
