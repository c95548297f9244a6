-- usage: execute.lua general|hot [nan-signs] < PROGRAMS
-- Runs what generate.lua wrote. Each program's observations follow its "-- seed N" line.
package.path = arg[0]:gsub("[^/]*$", "?.lua", 1)
local make_globals = require "helpers"
local add_hot_helpers = require "hot_helpers"
local is_hot = arg[1] == "hot"
local string_metatable = getmetatable("")

-- Compiles the program with a few bytes cut out, to compare syntax errors too.
local function complain_about_damaged(source, position)
   return select(2, load(source:sub(1, position) .. source:sub(position + 2 + position % 7), "=damaged")) or "compiles"
end

local bytes = {}
for byte = 0, 255 do bytes[("%02x"):format(byte)] = string.char(byte) end

-- Takes off the line that precompile.lua has added, if it has.
local function remove_chunk(lines)
   return lines[#lines]:find("^%-%- chunk ") and table.remove(lines):sub(#"-- chunk " + 1):gsub("..", bytes)
end

local function execute(lines)
   -- Flushed first, so that a crash shows which program caused it.
   io.write(lines[1], "\n"):flush()
   local chunk = remove_chunk(lines)
   local seed, source, output = tonumber(lines[1]:match("%d+")), table.concat(lines, "\n"), {}
   local globals = make_globals(output, lines, is_hot, chunk ~= nil)
   if is_hot then add_hot_helpers(globals) end
   local program, complaint = load(chunk or source, "=program", chunk and "b" or "t", globals)
   if program and seed % 5 == 0 then
      program = assert(load(string.dump(program, seed % 3 == 0), "=dump", "b", globals))
   end
   -- A change of mode costs a full collection, so it comes only now and then.
   collectgarbage(seed // 50 % 2 == 0 and "incremental" or "generational")
   string_metatable.__index = globals.string
   if program then globals.try(program) else output[1] = "does not compile: " .. complaint end
   string_metatable.__index = string
   if not is_hot and not chunk then
      for part = 2, 3 do output[#output + 1] = complain_about_damaged(source, #source * part // 4) end
   end
   io.write(table.concat(output, "\n"), "\n")
end

-- Line by line, so that the heap, and with it each full collection, stays small.
local lines
for line in io.lines() do
   if line:find("^%-%- seed %d+$") then
      if lines then execute(lines) end
      lines = { line }
   else
      lines[#lines + 1] = line
   end
end
if lines then execute(lines) end
