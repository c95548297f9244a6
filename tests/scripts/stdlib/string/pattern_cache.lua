-- A pattern in use survives being pushed out of the cache, and a new string never inherits an old one's pattern.
local function churn()
    for number = 1, 300 do
        assert(("<" .. number .. ">"):match("<(" .. number .. ")>") == tostring(number))
    end
    collectgarbage()
end
print(("a1b2"):gsub("%a" .. "%d", function(pair) -- expect: A1B2	2
    churn()
    return pair:upper()
end))
for word in ("one two"):gmatch(("%a"):rep(3)) do
    churn()
    print(word)
    -- expect: one
    -- expect: two
end
-- gmatch reads "^" as a plain byte, even in a pattern that find has anchored.
print(("x^a"):find("^a"), ("x^a"):gmatch("^a")(), ("x^a"):find("^a")) -- expect: nil	^a	nil
