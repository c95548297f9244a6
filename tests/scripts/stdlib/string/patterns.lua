-- Each kind of pattern item, and backtracking into each kind of repetition.
print(("hello world"):find("o w")) -- expect: 5	7
print(("a.b"):find(".", 1, true), ("abc"):find("", 4), ("abc"):find("", 5), ("abc"):find("c", -1))
-- expect: 2	4	nil	3	3
print((("a"):rep(50) .. "b"):find("aab", 1, true)) -- expect: 49	51
print(("key = value"):find("(%w+)%s*=%s*(%w+)")) -- expect: 1	11	key	value
print(("abc"):match("()b()")) -- expect: 2	3
print(("abc"):match("^b"), ("abc"):match("^b", 2), ("abc"):match("b$"), ("a$c"):match("a$c"), ("a^"):match("a^"))
-- expect: nil	b	nil	a$c	a^
print(("aaab"):match("(a*)(ab)")) -- expect: aa	ab
print(("aaab"):match("(a-)(ab)")) -- expect: aa	ab
print(("ab"):match("(a?)(ab)")) -- expect: 	ab
print(("a/b/c"):match("(.*)/(.*)")) -- expect: a/b	c
print(("a,b;c"):match("([^;]+),([^,]*)c")) -- expect: a	b;
print(("  trim me  "):match("^%s*(.-)%s*$") .. "|", ("<a><b>"):match("<(.-)>$")) -- expect: trim me|	a><b
print(("f(a(b)c)d"):match("%b()"), ("(("):match("%b()"), ("'a'b'"):match("%b''")) -- expect: (a(b)c)	nil	'a'
print(("THE (quick) fox"):gsub("%f[%a]%a+%f[%A]", "W")) -- expect: W (W) W	3
print(([[say "it's" now]]):match("([\"'])(.-)%1")) -- expect: "	it's
print(("a]-^"):match("[]]"), ("a]-^"):match("[b-]"), ("a]-^"):match("[^]a-]"), ("x5"):match("[%d_]"))
-- expect: ]	-	^	5
print(#("a\0\0b"):match("%z+"), #("a\0b"):match(".+"), #("ab"):match("[%z%a]+"), ("a"):match("a%z"), ("a"):find("a\0?"))
-- expect: 2	3	2	nil	1	1
-- A failed start skips the rest of its run only when that cannot hide a match.
print(("aab"):match("(a+)%1b"), ("aaab"):match("(a+)%1b"), ("ab cd=1"):match("(%a+)=")) -- expect: a	a	cd
for _, class in ipairs({ "a", "c", "d", "g", "l", "p", "s", "u", "w", "x" }) do
    local members = 0
    for code = 0, 255 do
        local byte = string.char(code)
        assert((byte:find("%" .. class) == nil) ~= (byte:find("%" .. class:upper()) == nil))
        members = members + (byte:find("%" .. class) or 0)
    end
    print(class, members)
    -- expect: a	52
    -- expect: c	33
    -- expect: d	10
    -- expect: g	94
    -- expect: l	26
    -- expect: p	32
    -- expect: s	6
    -- expect: u	26
    -- expect: w	62
    -- expect: x	22
end
local long = ("0123456789"):rep(70)
print(("x" .. long .. "y"):match(long .. "(.)"), select("#", long:match(("(.)"):rep(32)))) -- expect: y	32
