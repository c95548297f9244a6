-- Builds and walks many short-lived binary trees while a large one stays alive.
local scale = tonumber(arg[1]) or 1

local function build(depth)
    if depth == 0 then return {} end
    return { left = build(depth - 1), right = build(depth - 1) }
end

local function count_nodes(tree)
    if not tree.left then return 1 end
    return 1 + count_nodes(tree.left) + count_nodes(tree.right)
end

local lasting, total = build(15), 0
for depth = 4, 13, 3 do
    for _ = 1, math.ceil(2 ^ (19 - depth) * scale) do total = total + count_nodes(build(depth)) end
end
print(total, count_nodes(lasting))
