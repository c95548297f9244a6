-- A long function refers back to a constant instead of holding it again. That changes no value and no message.
-- skip sample: its functions have to be long
local literals = { '"grass"', "0.5", "1 << 62", "2.0", '"' .. ("long "):rep(20) .. '"', "true", "7", '"key_1"' }
local ROWS, KEYS = 240, 40
local function pick(row, key) return (row * key + row) % #literals + 1 end
local rows = {}
for row = 1, #literals do
    local fields = {}
    for key = 1, KEYS do fields[key] = ("key_%d = %s"):format(key, literals[pick(row, key)]) end
    rows[row] = "{" .. table.concat(fields, ",") .. "},"
end
-- 2.0 and 1 << 62 have the same bits.
local values = assert(load("return {" .. table.concat(literals, ",") .. "}"))()
local ballast = "local data = {" .. table.concat(rows):rep(ROWS // #literals) .. "} "
local chunk = assert(load(ballast .. "return data"))
for _, data in ipairs { chunk(), assert(load(string.dump(chunk)))() } do
    for row = 1, ROWS do
        for key = 1, KEYS do
            local got, wanted = data[row]["key_" .. key], values[pick(row, key)]
            assert(got == wanted and math.type(got) == math.type(wanted))
        end
    end
end

print(pcall(load(ballast .. "local first = 'grass'; ('grass')()", "=long")))
-- expect: false	long:1: attempt to call a string value (constant 'grass')
