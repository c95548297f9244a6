-- An instruction of luac5.4's means the same in an order that today's compiler does not use.
local assemble = dofile "_assembler.lua"
local function run(main, ...) return assert(load(assemble(main), "=assembled", "b"))(...) end

-- A constant that is read twice, or after a jump, stays in its register.
print(run({ "LOADI 1 1000; SUB 0 1 0; MMBIN 1 0 7; RETURN 0 3", parameters = 1 }, 1)) -- expect: 999	1000
print(run({ "LOADI 1 1000; LT 0 1 k; JMP 1; RETURN1 0; RETURN1 1", parameters = 1 }, 1)) -- expect: 1000
print(run { "LOADI 0 7; ADD 0 0 0; MMBIN 0 0 6; RETURN1 0" }) -- expect: 14

-- So does one that a metamethod can see through an upvalue.
print(run({ "LOADNIL 2; CLOSURE 3 0; SETFIELD 1 0 3; LOADI 2 5; ADD 0 0 2; MMBIN 0 2 6; RETURN 0 2 k", parameters = 2,
  constants = { "__add" }, functions = { { "GETUPVAL 0 0; RETURN1 0", captures = { 2 } } } },
  (function(metatable) return setmetatable({}, metatable), metatable end) {})) -- expect: 5

-- Only an immediate zero is subtracted by adding it.
print(run({ "ADDI 1 0 127; MMBINI 0 127 7; SUBK 2 0 0; MMBINK 0 0 7; LOADI 3 0; SUB 3 0 3; MMBIN 0 3 7; RETURN 1 4",
  parameters = 1, constants = { 0 } }, -0.0)) -- expect: 0.0	-0.0	-0.0

-- A jump may lead to the jump of a test.
print(run { "LOADI 0 1; JMP 1; TEST 0; JMP 1; LOADI 0 2; RETURN1 0" }) -- expect: 1

-- A table may be made below a register that is in use.
local made, kept = run({ "NEWTABLE 0; EXTRAARG; RETURN 0 3", parameters = 2 }, nil, { "kept" })
print(#made, kept[1]) -- expect: 0	kept

-- A table that is read, or whose value is, between its fields.
local record = run { "NEWTABLE 0 2; EXTRAARG; SETFIELD 0 0 0 k; GETFIELD 1 0 0; SETFIELD 0 1 1; RETURN1 0",
  constants = { "x", "y" } }
print(record.x, record.y) -- expect: x	x
record = run { "NEWTABLE 0 2; EXTRAARG; LOADI 1 4; SETFIELD 0 0 1; SETFIELD 0 1 1; RETURN1 0",
  constants = { "x", "y" } }
print(record.x, record.y) -- expect: 4	4

-- A field that a jump leaves out, and an item that is read afterwards.
record = run({ "NEWTABLE 1 1; EXTRAARG; TEST 0; JMP 1; SETFIELD 1 0 0 k; RETURN1 1", parameters = 1,
  constants = { "x" } })
print(record.x) -- expect: nil
print(select(2, run { "NEWTABLE 0 0 2; EXTRAARG; LOADI 1 8; LOADI 2 9; SETLIST 0 2; RETURN 0 4" })) -- expect: 8	9

-- The long forms of operands.
print(run { "LOADKX 0; EXTRAARG 1; NEWTABLE 1; EXTRAARG; MOVE 2 0; SETLIST 1 1 2 k; EXTRAARG 1; LOADI 2 259; \z
  GETTABLE 1 1 2; RETURN 0 3", constants = { "first", "second" } }) -- expect: second	second
print(run({ "LOADK 3 0; SELF 1 0 3; CALL 1 2 2; RETURN1 1", parameters = 1, constants = { "upper" } }, "a")) -- expect: A
