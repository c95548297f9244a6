-- Syntax errors give the line and the token they were near.
local function fails(source) return (select(2, load(source, "=c"))) end
print(fails "x = = 1") -- expect: c:1: unexpected symbol near '='
print(fails "x") -- expect: c:1: syntax error near <eof>
print(fails "f(") -- expect: c:1: unexpected symbol near <eof>
print(fails "if x then\n\nreturn") -- expect: c:3: 'end' expected (to close 'if' at line 1) near <eof>
print(fails "t = { 1, 2\n\nx = 3") -- expect: c:3: '}' expected (to close '{' at line 1) near 'x'
print(fails "for i do end") -- expect: c:1: '=' or 'in' expected near 'do'
print(fails "local 1") -- expect: c:1: <name> expected near '1'
print(fails "return 1 2") -- expect: c:1: <eof> expected near '2'
print(fails "f() = 1") -- expect: c:1: syntax error near '='
print(fails "x = 'unfinished\n'") -- expect: c:1: unfinished string near ''unfinished'
print(fails "x = [[unfinished") -- expect: c:1: unfinished long string (starting at line 1) near <eof>
print(fails "x = '\\q'") -- expect: c:1: invalid escape sequence near ''\q'
print(fails "x = 12abc") -- expect: c:1: malformed number near '12abc'
print(fails "x = \1") -- expect: c:1: unexpected symbol near '<\1>'
print(fails("return " .. ("("):rep(10000)) ~= nil) -- expect: true
