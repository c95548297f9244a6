-- Debian's Penlight, unmodified: pretty-prints records, lexes that text, reads it back and compares the result.
local lexer, pretty, tablex = require "pl.lexer", require "pl.pretty", require "pl.tablex"
local List, stringx = require "pl.List", require "pl.stringx"
local records = dofile((arg[0]:gsub("[^/]*$", "_records.lua", 1)))(math.floor(600 * (tonumber(arg[1]) or 1)))

local text = pretty.write(records)
print(text)

local counts, strings = {}, List()
for kind, value in lexer.lua(text) do
    counts[kind] = (counts[kind] or 0) + 1
    if kind == "string" then strings:append(value) end
end
print(pretty.write(counts))
print(strings:map(stringx.split):map(function(words) return words:reverse():join("-") end):sort():join("\n"))
print(tablex.deepcompare(assert(pretty.read(text)), tablex.deepcopy(records)))
