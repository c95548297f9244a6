-- usage: generate.lua general|hot FIRST_SEED COUNT
-- Writes that many programs to standard output, each after a line "-- seed N".
package.path = arg[0]:gsub("[^/]*$", "?.lua", 1)
local GRAMMARS = {
   general = { "expressions", "statements", "scenarios" },
   hot = { "hot_values", "hot_changes", "hot_loops" },
}

local rule_sets = {}
for index, name in ipairs(GRAMMARS[arg[1]]) do rule_sets[index] = require(name) end
local expander = require("expander").new(rule_sets)

local first, count = math.tointeger(tonumber(arg[2])), math.tointeger(tonumber(arg[3]))
for seed = first, first + count - 1 do
   io.write("-- seed ", seed, "\n", expander:program(seed))
end
