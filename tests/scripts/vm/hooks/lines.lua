-- The line hook fires on each new line and on each jump back.
local function lines(source)
    local chunk, seen = load(source, "=traced"), {}
    debug.sethook(function(_, line)
        if debug.getinfo(2, "S").source == "=traced" then seen[#seen + 1] = line end
    end, "l")
    chunk()
    debug.sethook()
    return table.concat(seen, " ")
end
print(lines "local a = 1\nlocal b = 2\n\nreturn a + b") -- expect: 1 2 4
print(lines "local a = 1\nif a > 1 then\na = 2\nelse\na = 3\nend") -- expect: 1 2 5 6
print(lines "for i = 1, 2 do\nlocal x = i\nend") -- expect: 1 2 1 2 1 3
print(lines "for i = 1, 3 do local x = i end") -- expect: 1 1 1
print(lines "for _ in pairs { 1, 2 } do\nlocal x\nend") -- expect: 1 2 1 2 1 3
print(lines "local n = 0\nwhile n < 2 do\nn = n + 1\nend") -- expect: 1 2 3 2 3 2 4
print(lines "local n = 0\nrepeat\nn = n + 1\nuntil n == 2") -- expect: 1 3 4 3 4
print(lines "local function f()\nreturn 1\nend\nlocal x = f() + f()\nreturn x") -- expect: 3 4 2 2 5
print(lines "return math.max(1,\n2\n)") -- expect: 1 3 1
print(lines "for _ in pairs {\n1\n} do\nlocal x\nend") -- expect: 1 3 1 3 4 1 5
print(lines "for _ = 1, 2 do\nif _ then break end\nlocal function f() return f end\nend\nreturn") -- expect: 1 2 5
print(lines "if nil then goto done end\nlocal x\n::done::") -- expect: 1 2 3
print(lines "if print then\ndo if 1 then goto out end\n::out:: end\nelse print() end\nreturn") -- expect: 1 2 5
