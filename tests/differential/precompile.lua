-- usage: precompile.lua < PROGRAMS
-- Adds a last line to each program, with the chunk that luac5.4 would write for it. Run it on the peer.
local digits = {}
for byte = 0, 255 do digits[string.char(byte)] = ("%02x"):format(byte) end

local lines = {}

local function write_program()
   local source = table.concat(lines, "\n")
   local program = load(source, "=program", "t")
   io.write(source, "\n")
   if not program then return end
   local strips = tonumber(lines[1]:match("%d+")) % 4 >= 2
   io.write("-- chunk ", (string.dump(program, strips):gsub(".", digits)), "\n")
end

for line in io.lines() do
   if #lines > 0 and line:find("^%-%- seed %d+$") then
      write_program()
      lines = {}
   end
   lines[#lines + 1] = line
end
write_program()
