-- A hook reads and changes the variables of the function it interrupts.
local chunk = load("local price, count = ...\nlocal total = price * count\nreturn total", "=traced")
debug.sethook(function(_, line)
    if debug.getinfo(2, "S").source ~= "=traced" then return end
    if line == 2 then debug.setlocal(2, 2, 2.5) end
    if line == 3 then print(debug.getlocal(2, 3)) end
    collectgarbage()
end, "l")
print(chunk(4, 1))
-- expect: total	10.0
-- expect: 10.0
debug.sethook()
local function many(...) return ... end
debug.sethook(function() local _ = table.pack(table.unpack({}, 1, 300)) end, "crl", 1)
local results = table.pack(many(many(1, nil, 3)))
debug.sethook()
print(results.n, results[1], results[3]) -- expect: 3	1	3
