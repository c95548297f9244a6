-- Dates, files, commands and the locale.
print(os.date("!%Y-%m-%d %H:%M:%S %Ey %%", 86400 * 365 + 3661)) -- expect: 1971-01-01 01:01:01 71 %
local date = os.date("!*t", 951782400)
print(date.year, date.month, date.day, date.hour, date.yday, date.wday, date.isdst) -- expect: 2000	2	29	0	60	3	false
local overflowing = { year = 2001, month = 14, day = 0 }
print(os.time(overflowing) == os.time({ year = 2002, month = 1, day = 31 }), overflowing.month, overflowing.hour)
-- expect: true	1	12
print(os.time(os.date("*t", 1e9)), os.difftime(10, 4), math.type(os.clock()), math.type(os.time()))
-- expect: 1000000000	6.0	float	integer
print(pcall(os.date, "%Q")) -- expect: false	bad argument #1 to 'os.date' (invalid conversion specifier '%Q')
print(pcall(os.time, { year = 2000 })) -- expect: false	field 'month' missing in date table
print(pcall(os.time, { year = 1 << 40, month = 1, day = 1 })) -- expect: false	field 'year' is out-of-bound

local path = os.tmpname()
print(os.remove(path) ~= nil) -- expect: true
-- on windows: false
io.open(path, "w"):close()
print(os.rename(path, path .. ".moved"), os.remove(path .. ".moved"), os.remove("missing"))
-- expect: true	true	nil	missing: No such file or directory	2
print(os.execute(), os.execute("exit 0")) -- expect: true	true	exit	0
print(os.execute("exit 4")) -- expect: nil	exit	4
print(os.getenv("A_VARIABLE_THAT_IS_NOT_SET"), os.setlocale(), os.setlocale("no such locale")) -- expect: nil	C	nil
