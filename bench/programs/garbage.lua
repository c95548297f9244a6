-- Short-lived trees, lists and strings, beside a long-lived heap that is slowly replaced.
local scale = tonumber(arg[1]) or 1

local function tree(depth)
    if depth == 0 then return { weight = 1 } end
    return { weight = depth, left = tree(depth - 1), right = tree(depth - 1) }
end

local function weigh(node)
    if not node.left then return node.weight end
    return node.weight + weigh(node.left) + weigh(node.right)
end

local function list_length(count)
    local head
    for i = 1, count do head = { i, head } end
    local length = 0
    while head do length, head = length + 1, head[2] end
    return length
end

local sessions = {}
local function replace_session(number)
    sessions[number % 20000 + 1] = { name = "session " .. number, tags = { "new", number }, history = tree(1) }
end

for number = 1, 20000 do replace_session(number) end
local total = 0
for round = 1, 80 * scale do
    total = total + weigh(tree(11)) + list_length(3000)
    for i = 1, 300 do replace_session(round * 300 + i) end
end
print(total, #sessions)
