-- For each ordering of nine pancakes, flips as many as the top one says until it is the first. Prints the most flips.
local scale = tonumber(arg[1]) or 1
local COUNT = 9

local function reverse(list, low, high)
    while low < high do
        list[low], list[high] = list[high], list[low]
        low, high = low + 1, high - 1
    end
end

local function next_ordering(list)
    local i = #list - 1
    while i >= 1 and list[i] > list[i + 1] do i = i - 1 end
    if i == 0 then return false end
    local j = #list
    while list[j] < list[i] do j = j - 1 end
    list[i], list[j] = list[j], list[i]
    reverse(list, i + 1, #list)
    return true
end

local function count_flips(ordering, stack)
    for i = 1, #ordering do stack[i] = ordering[i] end
    local flips = 0
    while stack[1] ~= 1 do
        reverse(stack, 1, stack[1])
        flips = flips + 1
    end
    return flips
end

local most, total = 0, 0
for _ = 1, math.ceil(2 * scale) do
    local ordering, stack = {}, {}
    for i = 1, COUNT do ordering[i] = i end
    repeat
        local flips = count_flips(ordering, stack)
        most, total = math.max(most, flips), total + flips
    until not next_ordering(ordering)
end
print(most, total)
