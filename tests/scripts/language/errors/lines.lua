-- An error blames the line of the operation that failed.
local function line_of(source) return (select(2, pcall(load(source, "=c"))):match("^c:(%d+):")) end
print(line_of "local a = 1\n+\n{}", line_of "local t = {}\nlocal x = t\n.a\n.b", line_of "local a = -\n\n{}")
-- expect: 2	4	1
print(line_of "missing(\n1,\n2\n)", line_of "local t = {\n1,\nmissing.x,\n}", line_of "\nfunction missing.f()\nend")
-- expect: 1	4	2
print(line_of "for _ in\n5\ndo\nend", line_of "\nfor _ = 1, {} do\nend", line_of(("\n"):rep(70000) .. "error('x')"))
-- expect: 2	2	70001
print(line_of "--[[\n\n]] local s = [[\n]] error('x')", line_of "\r\n\r\nerror('x')", line_of "\r\rerror('x')")
-- expect: 4	3	3
