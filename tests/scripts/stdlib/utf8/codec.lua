-- Encoding, decoding and finding characters, strictly and laxly.
local text = "aé€😀"
print(utf8.char(97, 233, 8364, 128512) == text, #utf8.char(), utf8.codepoint(text, 1, -1))
-- expect: true	0	97	233	8364	128512
for _, code in ipairs({ 0x7F, 0x80, 0x7FF, 0x800, 0xD800, 0xFFFF, 0x10000, 0x110000, 0x200000, 0x7FFFFFFF }) do
    local encoded = utf8.char(code)
    print(#encoded, utf8.codepoint(encoded, 1, 1, true) == code, (utf8.len(encoded)))
    -- expect: 1	true	1
    -- expect: 2	true	1
    -- expect: 2	true	1
    -- expect: 3	true	1
    -- expect: 3	true	nil
    -- expect: 3	true	1
    -- expect: 4	true	1
    -- expect: 4	true	nil
    -- expect: 5	true	nil
    -- expect: 6	true	nil
end
print(utf8.len(text), utf8.len(text, 4), utf8.len(""), utf8.len(("plain text é"):rep(3)), utf8.len(text, 3))
-- expect: 4	2	0	36	nil	3
print(utf8.len("overlong \xC0\x80")) -- expect: nil	10
print(utf8.len("cut \xE2\x82")) -- expect: nil	5
print(utf8.offset(text, 3), utf8.offset(text, -1), utf8.offset(text, 0, 5), utf8.offset(text, 5), utf8.offset(text, 6))
-- expect: 4	7	4	11	nil
for position, code in utf8.codes(text) do print(position, code) end
-- expect: 1	97
-- expect: 2	233
-- expect: 4	8364
-- expect: 7	128512
print(select(2, text:gsub(utf8.charpattern, ""))) -- expect: 4
print(pcall(utf8.codepoint, "\xFF")) -- expect: false	invalid UTF-8 code
print(pcall(utf8.codepoint, "a", 2)) -- expect: false	bad argument #3 to 'utf8.codepoint' (out of bounds)
print(pcall(utf8.offset, text, 1, 3)) -- expect: false	initial position is a continuation byte
print(pcall(utf8.char, 1 << 31)) -- expect: false	bad argument #1 to 'utf8.char' (value out of range)
