-- usage: generate.lua FIRST_SEED COUNT
-- Writes that many programs to standard output, each after a line "-- seed N".
package.path = arg[0]:gsub("[^/]*$", "?.lua", 1)
local expander = require("expander").new { require "expressions", require "statements", (require "scenarios") }

local first, count = math.tointeger(tonumber(arg[1])), math.tointeger(tonumber(arg[2]))
for seed = first, first + count - 1 do
   io.write("-- seed ", seed, "\n", expander:program(seed))
end
