-- What some releases of luac5.4 fail to close is closed before its register is used again.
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
run({ "TBC 0; TBC 0; RETURN0", parameters = 1 }, closer)
-- expect: closed
-- expect: closed

local getter = { "GETUPVAL 0 0; RETURN1 0", captures = { 2 } }
print(run({ "LOADI 2 6; CLOSURE 1 0; RETURN1 1", functions = { getter } })()) -- expect: 6
print(run({ "MOVE 1 0; LOADI 2 7; CLOSURE 0 0; CALL 1 1 1; RETURN1 0", parameters = 1, functions = { getter } }, greet)())
-- expect: called
-- expect: 7
