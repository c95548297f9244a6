-- Large tables and coroutines are changed at random between tiny incremental steps, and nothing that they hold is lost.
-- Each container has a model that holds only numbers. A value knows its number, and says so if it is finalized.
-- skip collect: it takes its own steps
local SIZE, THREAD_COUNT = 2200, 200
local random = math.random

local last_id, finalized = 0, {}
local tracked = { __gc = function(value) finalized[value[1]] = true end }

local function new_value()
    last_id = last_id + 1
    local value = { last_id, { -last_id } }
    return last_id % 3 == 0 and setmetatable(value, tracked) or value, last_id
end

local function check(value, id)
    if not id then return assert(value == nil, "a value came back") end
    assert(value[1] == id and value[2][1] == -id, "a value was freed")
    assert(not finalized[id], "a value was finalized")
end

local function keeper()
    local held, captured
    local function swap(value)
        value, captured = captured, value
        return value
    end
    local reply = swap
    while true do
        local given = coroutine.yield(reply)
        reply, held = held, given
    end
end

local function run(seed, step_count)
    math.randomseed(seed)
    collectgarbage("stop")
    local list, list_ids, map, map_ids, keys = {}, {}, {}, {}, {}
    local by_key, by_value, weak_ids = setmetatable({}, { __mode = "k" }), setmetatable({}, { __mode = "v" }), {}
    local threads, swaps, thread_ids, swap_ids = {}, {}, {}, {}

    local function put(key) map[key], map_ids[key] = new_value() end
    local function put_weakly(index)
        keys[index], weak_ids[index] = new_value()
        by_key[keys[index]], by_value[index] = { keys[index], { weak_ids[index] } }, keys[index]
    end
    local function start_thread(index)
        threads[index], thread_ids[index], swap_ids[index] = coroutine.create(keeper), nil, nil
        swaps[index] = select(2, coroutine.resume(threads[index]))
    end
    local function in_both(change, ...)
        change(list, ...)
        change(list_ids, ...)
    end

    for index = 1, SIZE do
        list[index], list_ids[index] = new_value()
        put(index % 2 == 0 and -index or "key " .. index)
        put_weakly(index)
    end
    for index = 1, THREAD_COUNT do start_thread(index) end

    local changes = {
        function(index) list[index], list_ids[index] = new_value() end,
        function(index)
            local value, id = new_value()
            table.insert(list, index, value)
            table.insert(list_ids, index, id)
        end,
        function(index) if #list > SIZE then in_both(table.remove, index) end end,
        function(index)
            local count, to = random(#list - index + 1), random(#list)
            if random(8) == 1 and to + count <= #list then in_both(table.move, index, index + count - 1, to) end
        end,
        function(index) -- an old value changes places
            local key = -random(SIZE)
            if not map[key] then return end
            list[index], map[key] = map[key], list[index]
            list_ids[index], map_ids[key] = map_ids[key], list_ids[index]
        end,
        function() list["field " .. random(60)] = random(2) == 1 or nil end,
        function() for _ = 1, 6 do put(random(1 << 30) + 0.5) end end,
        function() put(random(SIZE)) end, -- in time, these move from the hash to an array
        function(index) map["key " .. index], map_ids["key " .. index] = nil, nil end,
        function(index) if random(4) == 1 then put_weakly(index) end end,
        function(index)
            if random(8) > 1 then return end
            table.insert(by_value, SIZE, table.remove(by_value, index))
            table.insert(keys, SIZE, table.remove(keys, index))
            table.insert(weak_ids, SIZE, table.remove(weak_ids, index))
        end,
        function(index) -- for one step, a weak table is strong
            if random(40) > 1 then return end
            local weak = index % 2 == 0 and by_key or by_value
            local mode = getmetatable(weak).__mode
            setmetatable(weak, random(2) == 1 and {} or nil)
            collectgarbage("step")
            setmetatable(weak, { __mode = mode })
        end,
        function() -- an old value is held only by a new metatable
            local class, index = getmetatable(map), random(SIZE)
            if class then check(class.value, class.id) end
            setmetatable(map, { value = list[index], id = list_ids[index] })
            list[index], list_ids[index] = new_value()
        end,
        function(index) -- an old value goes to a coroutine, and the one that it held comes back
            local number = random(THREAD_COUNT)
            if not threads[number] then return start_thread(number) end
            local given, given_id = list[index], list_ids[index]
            list[index], list_ids[index] = new_value()
            check(select(2, assert(coroutine.resume(threads[number], given))), thread_ids[number])
            thread_ids[number] = given_id
        end,
        function() -- a store through an open upvalue, whose coroutine may have been dropped
            local number, value, id = random(THREAD_COUNT), new_value()
            check(swaps[number](value), swap_ids[number])
            swap_ids[number] = id
        end,
        function() -- a store into a stack that is not running
            local number, value, id = random(THREAD_COUNT), new_value()
            if not threads[number] then return end
            assert(debug.setlocal(threads[number], 1, 1, value) == "held")
            thread_ids[number] = id
        end,
        function()
            local number = random(4 * THREAD_COUNT)
            if threads[number] then threads[number] = false end
        end,
    }

    local function check_all()
        for index = 1, #list_ids do check(list[index], list_ids[index]) end
        for key, id in pairs(map_ids) do check(map[key], id) end
        for index, key in ipairs(keys) do
            check(key, weak_ids[index])
            assert(by_value[index] == key and by_key[key][2][1] == weak_ids[index], "a weak entry was lost")
        end
        for key, entry in pairs(by_key) do assert(entry[1] == key and entry[2][1] == key[1]) end
    end

    local cycles = 0
    for _ = 1, step_count do
        for _ = 1, random(3) - 1 do changes[random(#changes)](random(SIZE)) end
        if collectgarbage("step") then
            cycles = cycles + 1
            check_all()
        end
    end
    -- A full collection may come at any point of a cycle.
    collectgarbage()
    collectgarbage()
    check_all()
    local weak_count = 0
    for _ in pairs(by_key) do weak_count = weak_count + 1 end
    return cycles, weak_count == SIZE
end

local cycles = 0
for seed = 1, os.getenv "KEEP_LIGHT" and 1 or 8 do
    collectgarbage("incremental", 100, 4 + 8 * (seed % 4), 8)
    local count, weak_keys_are_cleared = run(seed, 12000)
    assert(weak_keys_are_cleared)
    cycles = cycles + count
end
print(cycles > 0) -- expect: true
