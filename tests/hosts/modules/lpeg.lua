-- LPeg allocates through lua_getallocf, keeps patterns' values in user values, and calls back while it matches.
local lpeg = require "lpeg"
local re = require "re"
local P, R, S, V, C = lpeg.P, lpeg.R, lpeg.S, lpeg.V, lpeg.C

local function apply(left, operator, right)
   if operator == "+" then return left + right elseif operator == "-" then return left - right end
   return operator == "*" and left * right or left // right
end

local calculator = P {
   "sum",
   sum = lpeg.Cf(V "product" * lpeg.Cg(C(S "+-") * V "product") ^ 0, apply),
   product = lpeg.Cf(V "atom" * lpeg.Cg(C(S "*/") * V "atom") ^ 0, apply),
   atom = R "09" ^ 1 / tonumber + "(" * V "sum" * ")",
} * -1
local total = 0
for number = 1, 20000 do total = total + calculator:match(("(%d+7)*3-%d/2"):format(number, number % 91)) end
print(total, calculator:match "1+", calculator:match(("("):rep(20) .. "5" .. (")"):rep(20)))

local field = '"' * lpeg.Cs((1 - P '"' + P '""' / '"') ^ 0) * '"' + C((1 - S ',"') ^ 0)
print(table.concat(lpeg.Ct(field * ("," * field) ^ 0):match 'a,"b,""c""",,d', "|"))
print(select("#", (C(1) ^ 0):match(("x"):rep(50000))))
print(lpeg.Cmt(C(R "09"), function(text, position, count)
   collectgarbage()
   return position + count, text:sub(position, position + count - 1)
end):match "3abcdef")
print(re.gsub("hello world", "[aeiou]", string.upper), re.find("the number 423 is odd", "[0-9]+"))
print(pcall(P, { "loop", loop = V "loop" * "a" }))
print(pcall(lpeg.match, P "a" / function() error("inside a capture", 0) end, "a"))
