-- string.pack, unpack and packsize: byte order, sizes, alignment and overflow.
local function hex(format, ...)
    return (string.pack(format, ...):gsub(".", function(byte) return ("%02x"):format(byte:byte()) end))
end
print(hex("<i3>i3", 0x010203, -2), hex(">f<d", 1.5, -2), hex("<i10", -2), hex("<I10", -2))
-- expect: 030201fffffe	3fc0000000000000000000c0	feffffffffffffffffff	feffffffffffffff0000
print(hex("s1zc4x", "ab", "c", "d"), hex("<!4 b i8 b Xi2", 1, 2, 3))
-- expect: 02616263006400000000	0100000002000000000000000300
print(string.unpack("<i3>I2b", "\xFE\xFF\xFF\x01\x02\x80")) -- expect: -2	258	-128	7
print(string.unpack("s1zc2", "--\2abc\0de", 3)) -- expect: ab	c	de	10
print(string.unpack("<fni16", string.pack("<fni16", 0.25, math.pi, math.mininteger)))
-- expect: 0.25	3.1415926535898	-9223372036854775808	29
print(select("#", string.unpack(("b"):rep(100), ("x"):rep(100)))) -- expect: 101
print(string.packsize("!8 b d"), string.packsize("b d"), string.packsize("c10 h")) -- expect: 16	9	12
print(pcall(string.pack, "b", 128)) -- expect: false	bad argument #2 to 'string.pack' (integer overflow)
print(pcall(string.pack, "B", -1)) -- expect: false	bad argument #2 to 'string.pack' (unsigned overflow)
print(pcall(string.pack, "i17", 0)) -- expect: false	integral size (17) out of limits [1,16]
print(pcall(string.pack, "!4 i3", 0))
-- expect: false	bad argument #1 to 'string.pack' (format asks for alignment not power of 2)
print(pcall(string.pack, "c1", "ab"))
-- expect: false	bad argument #2 to 'string.pack' (string longer than given size)
print(pcall(string.pack, "i")) -- expect: false	bad argument #2 to 'string.pack' (number expected, got nil)
print(pcall(string.unpack, "s1", "\3ab")) -- expect: false	bad argument #2 to 'string.unpack' (data string too short)
print(pcall(string.unpack, "z", "ab"))
-- expect: false	bad argument #2 to 'string.unpack' (unfinished string for format 'z')
print(pcall(string.unpack, "<i9", ("\1"):rep(9))) -- expect: false	9-byte integer does not fit into Lua Integer
print(pcall(string.packsize, "z")) -- expect: false	bad argument #1 to 'string.packsize' (variable-length format)
