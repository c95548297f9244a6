-- error adds a position to strings only, at the level asked for.
local function raise(value, level) error(value, level) end
local function caller(value, level) raise(value, level) end
print(pcall(caller, "here")) -- expect: false	values_and_levels.lua:2: here
print(pcall(caller, "in the caller", 2)) -- expect: false	values_and_levels.lua:3: in the caller
print(pcall(caller, "in pcall", 3)) -- expect: false	in pcall
print(pcall(caller, "nowhere", 0)) -- expect: false	nowhere
print(pcall(caller, "too far", 50)) -- expect: false	too far
print(pcall(caller, 42)) -- expect: false	42
print(pcall(caller)) -- expect: false	nil
print(select(2, pcall(caller, { code = 7 })).code) -- expect: 7
print(pcall(assert, false, "as given")) -- expect: false	as given
print(pcall(assert, nil)) -- expect: false	assertion failed!
print(assert(1, 2, 3)) -- expect: 1	2	3
print(pcall(pcall)) -- expect: false	bad argument #1 to 'pcall' (value expected)
print(pcall(nil)) -- expect: false	attempt to call a nil value
