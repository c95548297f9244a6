-- Functions of nearly the greatest length that is compiled, which cause the longest pauses. Without a name, lists them.
local bodies = {
    { "long-sums", ("a = a + b "):rep(8000) },
    { "long-fields", ("t.x = t.x + 1 "):rep(850) },
    { "long-calls", ("a = math.abs(t.x) "):rep(800) },
    { "many-loops", ("for i = 1, n do a = a + b end "):rep(1200) },
    { "many-gotos", "::top:: " .. ("if a == n then goto top end "):rep(3500) },
}

for _, case in ipairs(bodies) do
    if not arg[1] then print(case[1]) end
    if arg[1] == case[1] then
        local run, t = assert(load("local t, n = ... local a, b = 1, 2 " .. case[2] .. " return a")), { x = 1 }
        for _ = 1, 11000 do run(t, 0) end
    end
end
