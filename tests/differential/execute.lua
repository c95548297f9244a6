-- usage: execute.lua < PROGRAMS
-- Runs what generate.lua wrote. Each program's observations follow its "-- seed N" line.
package.path = arg[0]:gsub("[^/]*$", "?.lua", 1)
local make_globals = require "helpers"
local string_metatable = getmetatable("")

local function execute(heading, source)
   -- Flushed first, so that a crash shows which program caused it.
   io.write(heading, "\n"):flush()
   local output = {}
   local globals = make_globals(output)
   local program, complaint = load(source, "=program", "t", globals)
   collectgarbage(#source % 2 == 0 and "incremental" or "generational")
   string_metatable.__index = globals.string
   if program then globals.try(program) else output[1] = "does not compile: " .. complaint end
   string_metatable.__index = string
   io.write(table.concat(output, "\n"), "\n")
end

-- Line by line, so that the heap, and with it each full collection, stays small.
local heading, lines
for line in io.lines() do
   if line:find("^%-%- seed %d+$") then
      if heading then execute(heading, table.concat(lines, "\n")) end
      heading, lines = line, { line }
   else
      lines[#lines + 1] = line
   end
end
if heading then execute(heading, table.concat(lines, "\n")) end
