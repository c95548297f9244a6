-- An order function that decides values as late as it can makes any plain quicksort quadratic. This one must cope.
-- skip lua5.4: it has no fallback from quicksort
local count, undecided = os.getenv "KEEP_LIGHT" and 200 or 2000, math.huge
local values, list = {}, {}
for index = 1, count do values[index], list[index] = undecided, index end
local decided, candidate, comparisons = 0, 0, 0
table.sort(list, function(left, right)
    comparisons = comparisons + 1
    if values[left] == undecided and values[right] == undecided then
        decided = decided + 1
        values[left == candidate and left or right] = decided
    end
    candidate = values[left] == undecided and left or values[right] == undecided and right or candidate
    return values[left] < values[right]
end)
for index = 2, count do assert(values[list[index - 1]] <= values[list[index]]) end
print(comparisons < 100 * count) -- expect: true
