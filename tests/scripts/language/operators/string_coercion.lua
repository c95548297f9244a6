-- Strings that look like numbers take part in arithmetic, through the string metatable.
print("10" + 5, "10" * "2", "3.0" + 1, " 0x10 " - 0, "1e1" // 3, -"2", "7" % "4", "2" ^ "3", "1" / "2")
-- expect: 15	20	4.0	16	3.0	-2	3	8.0	0.5
print(pcall(function() return "ten" + 1 end))
-- expect: false	string_coercion.lua:4: attempt to add a 'string' with a 'number'
print(pcall(function() return "1" + {} end))
-- expect: false	string_coercion.lua:6: attempt to add a 'string' with a 'table'
getmetatable("").__add = nil
print(pcall(function() return "1" + 1 end))
-- expect: false	string_coercion.lua:9: attempt to perform arithmetic on a string value (constant '1')
