-- Below the limits, a million of anything gives the right answer, on a small C stack and before the deadline.
local MILLION = 1000000

local function run(source, ...) return assert(load(source))(...) end

local function numbered(count, format)
    local parts = {}
    for index = 1, count do parts[index] = format:format(index, index) end
    return table.concat(parts)
end

for operator, results in pairs({
    ["+"] = { 1, MILLION + 1 }, ["-"] = { 1, 1 - MILLION }, ["*"] = { -1, -1 }, ["/"] = { -1, -1.0 },
    ["//"] = { -1, -1 }, ["%"] = { 3, 0 }, ["&"] = { 6, 6 }, ["|"] = { 6, 6 }, ["~"] = { 6, 6 }, ["<<"] = { 1, 0 },
    [">>"] = { 1, 0 }, ["=="] = { true, true }, ["~="] = { true, true }, ["and"] = { 7, 7 }, ["or"] = { false, false },
}) do
    assert(run("local x = ... return x" .. (" " .. operator .. " x"):rep(MILLION), results[1]) == results[2], operator)
end
assert(run("local x = 0 " .. ("do goto l x = 0 ::l:: x = x + 1 end "):rep(MILLION) .. "return x") == MILLION)

local rows = run("return {" .. numbered(MILLION, "{ id = %d, name = 'n%d' },\n") .. "}")
assert(#rows == MILLION)
local by_name = {}
for index, row in ipairs(rows) do
    assert(row.id == index)
    by_name[row.name] = index
end
assert(by_name.n1 == 1 and by_name.n654321 == 654321)

for _, make_key in ipairs({
    function(index) return index << 40 end,
    function(index) return 1 + index * 2 ^ -52 end,
}) do
    local set, sum = {}, 0
    for index = 1, MILLION do set[make_key(index)] = index end
    for _, index in pairs(set) do sum = sum + index end
    assert(sum == MILLION * (MILLION + 1) // 2)
end

local queue, head = {}, 1
for tail = 1, 2 * MILLION do
    queue[tail] = tail
    if tail % 2 == 0 then
        assert(queue[head] == head)
        queue[head], head = nil, head + 1
    end
end

-- Each link of one list is of another kind, and only the first is held.
local weak = setmetatable({}, { __mode = "k" })
local function hold(held) return coroutine.yield() or held end
local list
for index = 1, MILLION // 3 do
    local key, rest = {}, list
    weak[key] = function() return rest end
    list = { key }
    if index % 10 == 0 then
        list.thread = coroutine.wrap(hold)
        list.thread(table.remove(list))
    end
end
collectgarbage()
local length = 0
while list do list, length = weak[list[1] or list.thread()](), length + 1 end
assert(length == MILLION // 3)

-- A jump of 8.4 million words is too long for an instruction's own operand. On lua5.4 this is 2.1 million instructions.
local far = assert(load([[
    local t, count, first, second = {}, 0, ...
    ::again::
    for _ = 1, 2 do count = count + 1 end
    while first and count < 3 or second == "loop" and count < 5 do
        count = count + 1
        if second == "leave" then break end
        ]] .. ("t.a=t "):rep(2100000) .. [[
    end
    if second == "goto" and count < 4 then goto again end
    return count, t.a ~= nil, first or not second
]]))
for _, loaded in ipairs({ far, load(string.dump(far)) }) do
    local function gives(expected, ...) assert(("%s %s %s"):format(loaded(...)) == expected, expected) end
    gives("2 false true", false, false)
    gives("3 true 1", 1, false)
    gives("5 true false", false, "loop")
    gives("3 false 1", 1, "leave")
    gives("4 false false", false, "goto")
end
