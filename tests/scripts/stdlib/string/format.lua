-- string.format gives what C's printf gives, whichever path writes the digits.
local format = string.format
print(format("%d|%5d|%-5d|%05d|%+d|% d|%.3d|%6.3d|%.0d|", 1, 2, 3, -4, 5, 6, 7, -8, 0))
-- expect: 1|    2|3    |-0004|+5| 6|007|  -008||
print(format("%d %i %u", math.mininteger, 3.0, -1)) -- expect: -9223372036854775808 3 18446744073709551615
print(format("%x %X %#x %#o %o %#06x %#x", 255, 255, 255, 8, 8, 10, 0)) -- expect: ff FF 0xff 010 10 0x000a 0
print(format("%c%c|%3c|%%", 76, 117, 97)) -- expect: Lu|  a|%
print(format("%s %s %s %s|%5s|%-5s|%.2s|", nil, true, 12, 1.0, "ab", "ab", "abc"))
-- expect: nil true 12 1.0|   ab|ab   |ab|
print(format("%s", setmetatable({}, { __tostring = function() return format("<%d>", 1) end }))) -- expect: <1>
print(#format("%s%s", ("x"):rep(9000), "a\0b"), format("%p", 1), format("%p", print) == tostring(print):match(" (.*)"))
-- expect: 9003	(null)	true
print(format("%.0f %.0f %.0f %.1f %.2f %.2f", 0.5, 1.5, 2.5, 0.25, 2.675, 0.999)) -- expect: 0 2 2 0.2 2.67 1.00
print(format("%f %8.2f %-8.2f| %08.2f %+.1f %.1f %.1f", 1, 3.14159, 3.14159, -3.14159, 2, -0.0, -0.01))
-- expect: 1.000000     3.14 3.14    | -0003.14 +2.0 -0.0 -0.0
print(format("%.20f %.3f %.1f %5.1f", 0.1, 1e-300, 1e20, math.huge))
-- expect: 0.10000000000000000555 0.000 100000000000000000000.0   inf
print(format("%g %g %g %g %g %g %g", 100000, 1e6, 999999.5, 0.0001, 0.00001, 9.9999996, -0.0))
-- expect: 100000 1e+06 1e+06 0.0001 1e-05 10 -0
print(format("%.14g %.17g %.3g %#g %e %a", 0.1, 0.1, 1234.5, 1, 1234.5, 1))
-- expect: 0.1 0.10000000000000001 1.23e+03 1.00000 1.234500e+03 0x1p+0
-- on windows: 0.1 0.10000000000000001 1.23e+03 1.00000 1.234500e+03 0x1.0000000000000p+0
print(#format("%99.99f", -1.7e308)) -- expect: 410
print(format("%q", 'a"\\\0\r1'), format("%q %q %q %q", 1, 0.5, math.mininteger, nil))
-- expect: "a\"\\\0\0131"	1 0x1p-1 0x8000000000000000 nil
-- on windows: "a\"\\\0\0131"	1 0x1.0000000000000p-1 0x8000000000000000 nil
print(format("%q %q %q", 1 / 0, -1 / 0, 0 / 0)) -- expect: 1e9999 -1e9999 (0/0)
for _, bad in ipairs({ "%y", "%#d", "%100d", "%.100f", "%5q", "%05s", "%" .. ("0"):rep(30) .. "d", "%d %d" }) do
    print(select(2, pcall(format, bad, 1)))
    -- expect: invalid conversion '%y' to 'format'
    -- expect: invalid conversion specification: '%#d'
    -- expect: invalid conversion specification: '%100d'
    -- expect: invalid conversion specification: '%.100f'
    -- expect: specifier '%q' cannot have modifiers
    -- expect: invalid conversion specification: '%05s'
    -- expect: invalid format (too long)
    -- expect: bad argument #3 to 'string.format' (no value)
end
print(pcall(format, "%d", 1.5))
-- expect: false	bad argument #2 to 'string.format' (number has no integer representation)
print(pcall(format, "%5s", "a\0")) -- expect: false	bad argument #2 to 'string.format' (string contains zeros)
print(pcall(format, "%q", {})) -- expect: false	bad argument #2 to 'string.format' (value has no literal form)
