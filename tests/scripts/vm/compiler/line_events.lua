-- Line hooks see what they see on lua5.4, where the code is laid out differently.
local function trace(source)
  local chunk, lines = assert(load(source, "=traced")), {}
  debug.sethook(function(_, line)
    if debug.getinfo(2, "S").source == "=traced" then lines[#lines + 1] = line end
  end, "l")
  chunk()
  debug.sethook()
  print(table.concat(lines, " "))
end

trace "local i = 0\nwhile i < 2 do\ni = i + 1\nend" -- expect: 1 2 3 2 3 2 4
trace "local i = 0\nwhile i < 2 do i = i + 1 end" -- expect: 1 2 2 2
trace "local i = 0\nwhile i < 2 do\ni = i + 1\nif i == 1 then\nlocal x\nend\nend" -- expect: 1 2 3 4 5 6 2 3 4 2 7
trace "local a = 1\nlocal t = {\nx = a,\ny = type(\na\n),\n}" -- expect: 1 2 3 4 6 4 6 7
trace "local a = 1\nlocal t = {\n{ a },\n{ x = a },\n}" -- expect: 1 2 3 4 5
trace "for i = 1, 2 do\nif i == 1 then goto next end\nif i == 2 then\ngoto next\nend\n::next::\nend" -- expect: 1 2 1 2 3 4 1 7
trace "local i = 0\nrepeat\ni = i + 1\nif i == 1 then\nlocal x\nelseif i == 2 then break end\nuntil false" -- expect: 1 3 4 5 7 3 4 6 7
trace "local a = type(\n1,\n2\n)\nlocal b = a\nand a\n.. a\nor\n1" -- expect: 1 2 4 1 6 7 8 9
trace "local t = { 1 }\nif t\nand t[2]\nand t[1] then\nend" -- expect: 1 3 4 5
trace "local a\nlocal b, c\nb = 1\nlocal d = nil\n::here::\nlocal e" -- expect: 1 3 4 6
trace "return type(\n1\n)" -- expect: 1 3 1
trace "for _ in next, { 1, 2 } do local x = 1 end" -- expect: 1 1 1
trace "for _ in\nnext, { 1, 2 }\ndo\nlocal x = 1\nend" -- expect: 2 3 4 2 4 2 5
trace "for _ in\nnext, {}\ndo\nend" -- expect: 2 3 4
trace "for _ = 1,\n2\ndo\nlocal x = 1\nend" -- expect: 1 2 3 4 1 4 1 5
