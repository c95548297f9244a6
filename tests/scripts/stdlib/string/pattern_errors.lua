-- A fault in a pattern is reported only when a match reaches it.
for _, fault in ipairs({ "[a", "%", "%b(", "%fa", "%1", "%0", ".)", "(a", ("("):rep(33) }) do
    print(("ya"):match("x" .. fault), select(2, pcall(string.match, "xa", "x" .. fault)))
    -- expect: nil	malformed pattern (missing ']')
    -- expect: nil	malformed pattern (ends with '%')
    -- expect: nil	malformed pattern (missing arguments to '%b')
    -- expect: nil	missing '[' after '%f' in pattern
    -- expect: nil	invalid capture index %1
    -- expect: nil	invalid capture index %0
    -- expect: nil	invalid pattern capture
    -- expect: nil	unfinished capture
    -- expect: nil	too many captures
end
print(("a)"):find("a)")) -- expect: 1	2
print(("a"):gsub("(a", "b")) -- expect: b	1
print(pcall(string.match, ("a"):rep(300), ("a?"):rep(300))) -- expect: false	pattern too complex
print(#("a"):rep(150):match(("a?"):rep(150))) -- expect: 150
print(pcall(string.gsub, "a", "a", "%2")) -- expect: false	invalid capture index %2
print(pcall(string.gsub, "a", "a", "%x")) -- expect: false	invalid use of '%' in replacement string
print(pcall(string.gsub, "a", "a", { a = {} })) -- expect: false	invalid replacement value (a table)
print(pcall(string.gsub, "a", "a", true))
-- expect: false	bad argument #3 to 'string.gsub' (string/function/table expected, got boolean)
