-- Compiled arithmetic at the edges. Each operator is warmed on ordinary numbers, and then checked against a copy that
-- has run too seldom to be compiled. What lua5.4 gives for them all is in the checksums.
-- skip collect: compiles hundreds of functions
local hot = require "_hot"

local INTEGERS = { 0, 1, -1, 2, -2, 7, -7, 63, 64, -64, 1 << 31, (1 << 32) - 1, -(1 << 31), 1 << 53, (1 << 53) + 1,
    -(1 << 53) - 1, 6364136223846793005, math.maxinteger - 1, math.maxinteger, math.mininteger }
local FLOATS = { 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 2 ^ 53, -2 ^ 53, 2 ^ 63, -2 ^ 63, 5e-324, 1e308, 1 / 0, -1 / 0,
    0 / 0 }

local checksum = 0
local function outcome(f, a, b)
    local _, result = pcall(f, a, b)
    if result ~= result then return "nan" end
    -- Some C libraries pad a fraction with zeros.
    return (("%q"):format(result):gsub("(%.%x-)0*p([-+])", "%1p%2"):gsub("%.p([-+])", "p%1"))
end

local function check(expression, lefts, rights)
    local body = "local result = " .. expression .. " return result"
    local compiled, cold = hot.fresh("a, b", body), hot.fresh("a, b", body)
    hot.warm(pcall, compiled, lefts[7], rights[7] or 1)
    for _, a in ipairs(lefts) do
        for _, b in ipairs(rights) do
            local result = outcome(compiled, a, b)
            if result ~= outcome(cold, a, b) then print(expression, a, b, result) end
            checksum = checksum * 31 + #result + result:byte(-1) + result:byte(#result // 2 + 1)
        end
    end
end

for operator in ("+ - * / // % & | ~ << >> < <= =="):gmatch "%S+" do
    for _, lefts in ipairs { INTEGERS, FLOATS } do
        for _, rights in ipairs { INTEGERS, FLOATS } do check("a " .. operator .. " b", lefts, rights) end
    end
end
print(checksum) -- expect: 2030260414945213924

-- Constants turn division into shifts and multiplications, and may not fit an instruction.
for constant in ("1 2 3 7 10 64 -1 -3 -64 1000003 0x7fffffff 0x80000000 0x100000001 0x4000000000000000 " ..
    "0x7fffffffffffffff 0x8000000000000000 0.5 3.0 0x1p53 0x1p63 0x1p-1074"):gmatch "%S+" do
    for form in ("a//K a%K K//(a|1) a*K K-a a/K a<<K a>>K a<K K<=a a==K"):gmatch "%S+" do
        check(form:gsub("K", constant), INTEGERS, { 1 })
    end
    for form in ("a//K a%K a/K a<K"):gmatch "%S+" do check(form:gsub("K", constant), FLOATS, { 1 }) end
end
print(checksum) -- expect: -1184123454013780041

for _, expression in ipairs { "-a", "~a", "a - 0", "0 - a", "a + 0", "a * 1", "a ^ 2", "a ^ 0.5", "a - a", "a ~= a" } do
    check(expression, INTEGERS, { 1 })
    check(expression, FLOATS, { 1 })
end
print(checksum) -- expect: -7331903976693307889
