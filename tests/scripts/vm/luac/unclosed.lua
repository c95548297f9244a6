-- What a chunk fails to close is closed, at the latest before its register is used again.
-- skip lua5.4: it runs such code as it is
local assemble = dofile "_assembler.lua"
local function run(main, ...) return assert(load(assemble(main), "=assembled", "b"))(...) end
local closer = setmetatable({}, { __close = function() print "closed" end })
local function greet() print "called" end

run({ "MOVE 2 0; TBC 2; MOVE 2 1; CALL 2 1 1; RETURN0", parameters = 2 }, closer, greet)
-- expect: closed
-- expect: called
run({ "TBC 0; TAILCALL 1 1; RETURN 1 0", parameters = 2 }, closer, greet)
-- expect: called
-- expect: closed
-- The frame of a __concat lies just above its operands.
local joiner = setmetatable({}, { __concat = greet })
run({ "TBC 2; TBC 3; CONCAT 0 2; RETURN0", parameters = 4 }, joiner, "", closer, closer)
-- expect: closed
-- expect: closed
-- expect: called
run({ "TBC 0; TBC 0; RETURN0", parameters = 1 }, closer)
-- expect: closed
-- expect: closed

-- The end of a generic loop as luac 5.4.4 may write it. What follows is still a tail call.
local function is_tail_called() return debug.getinfo(1, "t").istailcall end
print(run({ "TFORPREP 1 0; TFORCALL 1 0 1; TFORLOOP 1 2; CLOSE 5; TAILCALL 0 1; RETURN 0 0", parameters = 5 },
  is_tail_called, next, {}, nil, closer))
-- expect: closed
-- expect: true

local getter = { "GETUPVAL 0 0; RETURN1 0", captures = { 2 } }
print(run({ "LOADI 2 6; CLOSURE 1 0; RETURN1 1", functions = { getter } })()) -- expect: 6
print(run({ "MOVE 1 0; LOADI 2 7; CLOSURE 0 0; CALL 1 1 1; RETURN1 0", parameters = 1, functions = { getter } },
  greet)())
-- expect: called
-- expect: 7
