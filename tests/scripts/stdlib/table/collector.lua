-- Items that the table library stores or moves straight in an array stay alive, whatever the collector was doing.
for _, mode in ipairs({ "incremental", "generational" }) do
    collectgarbage(mode)
    local list, copy = {}, {}
    for number = 1, 64 do list[number], copy[number] = { number }, false end
    collectgarbage()
    for number = 65, 200 do
        if number % 2 == 0 then table.insert(list, { number }) else table.insert(list, 1, { number }) end
        table.move({ { number } }, 1, 1, number % 64 + 1, copy)
        collectgarbage("step")
        table.sort(list, function(left, right) return left[1] < right[1] end)
        assert(table.remove(list, 1)[1] == number - 64)
    end
    collectgarbage()
    local total = 0
    for index = 1, 64 do total = total + list[index][1] + copy[index][1] end
    print(total)
end
-- expect: 21568
-- expect: 21568
