-- Literal bytes and escaped punctuation take a shortcut in the compiler of patterns, which must still see quantifiers.
print(("xaab.c"):match("a*b%.c"))  -- expect: aab.c
print(("a..b"):match("a%.+b"))     -- expect: a..b
print(("ab"):match("^a%-?b$"))     -- expect: ab
print(("a++b"):match("a%+-b"))     -- expect: a++b
print(("a\200\200b"):find("%\200+")) -- expect: 2	3
print(("ac"):match("ab?c"), #("x"):rep(71):match(("x"):rep(69) .. "x?")) -- expect: ac	70
print(("a^b$c"):match("a^b$c"))    -- expect: a^b$c

-- An anchored pattern is refused by its first byte, but not at the end of the subject, nor in place of its fault.
print(("ab"):find("^b", 2))        -- expect: 2	2
print(("ab"):find("^x*$", 3))      -- expect: 3	2
print(("ab"):find("^x["))          -- expect: nil
print(pcall(string.find, "ab", "^[")) -- expect: false	malformed pattern (missing ']')
