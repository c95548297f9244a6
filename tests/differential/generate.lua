-- usage: generate.lua general|hot FIRST_SEED COUNT
-- Writes that many programs to standard output, each after a line "-- seed N".
package.path = arg[0]:gsub("[^/]*$", "?.lua", 1)
-- A kind's grammars take turns, seed by seed. Each is a list of files of rules.
local GRAMMARS = {
   general = { { "expressions", "statements", "scenarios" } },
   hot = { { "hot_values", "hot_changes", "hot_loops" }, { "hot_calls" } },
}

local expanders = {}
for number, names in ipairs(GRAMMARS[arg[1]]) do
   local rule_sets = {}
   for index, name in ipairs(names) do rule_sets[index] = require(name) end
   expanders[number] = require("expander").new(rule_sets)
end

local first, count = math.tointeger(tonumber(arg[2])), math.tointeger(tonumber(arg[3]))
for seed = first, first + count - 1 do
   io.write("-- seed ", seed, "\n", expanders[seed % #expanders + 1]:program(seed))
end
