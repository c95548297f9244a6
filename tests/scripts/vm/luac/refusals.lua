-- A chunk for another Lua, or a damaged one, is refused with the reason.
-- skip lua5.4: it checks less, and says less
local assemble = dofile "_assembler.lua"
local function complain(chunk) print(select(2, load(chunk, "=x", "b"))) end
local good = assemble { "RETURN0" }
local function changed(position, bytes) return good:sub(1, position - 1) .. bytes .. good:sub(position + #bytes) end

complain "\27LuaQ\0\1\4\8\4\8\0" -- expect: x: bad binary format (version mismatch: made for Lua 5.1, not Lua 5.4)
complain(changed(5, "R")) -- expect: x: bad binary format (version mismatch: made for Lua 5.2, not Lua 5.4)
complain(changed(5, "S")) -- expect: x: bad binary format (version mismatch: made for Lua 5.3, not Lua 5.4)
complain(changed(5, "U")) -- expect: x: bad binary format (version mismatch: made for Lua 5.5, not Lua 5.4)
complain(changed(5, "\0")) -- expect: x: bad binary format (version mismatch)
complain "\27LJ\2\10\15" -- expect: x: bad binary format (version mismatch: made for LuaJIT, not Lua 5.4)
complain(changed(14, "\4")) -- expect: x: bad binary format (lua_Integer size mismatch: made for 4 bytes, not 8)
complain(changed(15, "\16")) -- expect: x: bad binary format (lua_Number size mismatch: made for 16 bytes, not 8)
complain(changed(16, string.pack(">i8d", 0x5678, 370.5)))
-- expect: x: bad binary format (integer format mismatch: made for big-endian byte order, not little-endian)
print(load(good, "=x", "t")) -- expect: nil	attempt to load a binary chunk (mode is 't')

local function reason(main) print((select(2, load(assemble(main))):match "damaged chunk: (.*)%)")) end
reason { "" } -- expect: no code
reason { "MOVE 0 1" } -- expect: no final return
reason { "MOVE 0 10; RETURN0" } -- expect: bad operand
reason { "GETFIELD 0 0 0; RETURN0", constants = { 1 } } -- expect: bad operand
reason { "NEWTABLE 0 30; EXTRAARG; RETURN0" } -- expect: bad operand
reason { "ADD 0 0 0; MMBIN 0 0 7; RETURN0" } -- expect: instruction out of place
reason { "CALL 0 0 1; RETURN0" } -- expect: instruction out of place
reason { "JMP 1; RETURN0" } -- expect: bad jump
reason { "JMP 1; NEWTABLE; EXTRAARG; RETURN0" } -- expect: bad jump
reason { "FORLOOP 0 1; RETURN0" } -- expect: bad jump
reason { "FORPREP 0 1; FORLOOP 0 1; TEST 0; JMP 0; RETURN0" } -- expect: bad jump
reason { "RETURN0", functions = { { "GETUPVAL 0 0; RETURN0" } } } -- expect: bad operand

-- The translation of this needs two registers more, as its source does.
complain(assemble { "SETI 253 0 0 k; RETURN0", constants = { "text" }, registers = 254 })
-- expect: x: bad binary format (function or expression needs too many registers)

local nested = { "RETURN0" }
for _ = 1, 201 do nested = { "RETURN0", functions = { nested } } end
reason(nested) -- expect: functions nested too deeply
