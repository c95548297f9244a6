-- Each way for a token to go wrong, and how the message quotes it.
local function try(source) print((select(2, load(source, "=s")):gsub("\n", "|"))) end

try [[x = '\u12']] -- expect: s:1: missing '{' near ''\u1'
try [[x = '\u{12']] -- expect: s:1: missing '}' near ''\u{12''
try [[x = '\65\u{80000000}']] -- expect: s:1: UTF-8 value too large near ''A\u{80000000'
try [[x = '\x1g']] -- expect: s:1: hexadecimal digit expected near ''\x1g'
try [[x = '\256']] -- expect: s:1: decimal escape too large near ''\256''
try [[x = '\q']] -- expect: s:1: invalid escape sequence near ''\q'
try "x = 'a\\z\n\n  b\nc'" -- expect: s:3: unfinished string near ''ab'
try "x = 'a\\" -- expect: s:1: unfinished string near <eof>
try "x = [==a" -- expect: s:1: invalid long string delimiter near '[=='
try "\n--[=[ ]] \n" -- expect: s:3: unfinished long comment (starting at line 2) near <eof>
try "x = 1 [==[\r\na\n\rb]==]" -- expect: s:3: unexpected symbol near '[==[a|b]==]'
try "x = 1 'a\\tb'" -- expect: s:1: unexpected symbol near ''a	b''
try "x = 0x1p" -- expect: s:1: malformed number near '0x1p'
try "x = 1..2" -- expect: s:1: malformed number near '1..2'
try "x = 12abz" -- expect: s:1: malformed number near '12abz'
try "x = \0" -- expect: s:1: unexpected symbol
try "x = \200" -- expect: s:1: unexpected symbol near '<\200>'
try "x = 1\r\ry = 2\n\r\r\n?" -- expect: s:5: unexpected symbol near '?'

print(load("return 0x.8p1, 0xA, .5e1, 3., 9223372036854775807, 9223372036854775808, 0xffffffffffffffffff")()) -- expect: 1.0	10	5.0	3.0	9223372036854775807	9.2233720368548e+18	-1
print(load("-- \0 still a comment\nreturn #'\0', #[[\0]] --[[ \0 ]]")()) -- expect: 1	1
print(load("local t = { a --[[ ]] -- \n = 1, b == nil, ends = 2, End = 3 } return t.a, t[1], t.ends, t.End")()) -- expect: 1	true	2	3
