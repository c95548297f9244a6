-- Random programs open and end zones among calls, errors and yields. Each marker call must be in just the zones and
-- calls that a model says, and frames of any size must nest.
-- skip lua5.4: needs tycho.profiler
local outline = require "_outline"
local profiler = require "tycho.profiler"
local random, pack, concat = math.random, table.pack, table.concat

local trace, expected, budget
local function mark() trace:annotate(#expected) end

-- A coroutine's model is its zones, each with the level of the call that it is in, and its level.
local function describe(model)
    if model == nil then return "", 0 end
    local names, level = describe(model.resumer)
    for _, zone in ipairs(model) do names = names .. zone.name end
    return names, level + model.level
end

local function drop_from(model, first)
    for i = #model, first, -1 do model[i] = nil end
end

local act

local function resume(model, child)
    child.resumer = model
    if coroutine.resume(child.thread, child, child.depth) and coroutine.status(child.thread) == "suspended" then
        model.child = child
    end
end

local function end_zone(model, name)
    local found = #model
    while name and found > 0 and model[found].name ~= name do found = found - 1 end
    local has_ended = profiler.end_zone(name)
    assert(has_ended == (found > 0))
    if found > 0 then drop_from(model, found) end
end

local function protect(model, depth)
    local level = model.level
    model.level = level + 1
    if not pcall(act, model, depth + 1) then
        while #model > 0 and model[#model].level > level do model[#model] = nil end
    end
    for _, zone in ipairs(model) do zone.level = math.min(zone.level, level) end
    model.level = level
end

function act(model, depth)
    for _ = 1, random(0, 8) do
        budget = budget - 1
        local choice = budget > 0 and random(12) or 0
        if choice <= 3 then
            expected[#expected + 1] = pack(describe(model))
            mark()
        elseif choice <= 5 then
            local name = string.char(96 + random(3))
            model[#model + 1] = { name = name, level = model.level }
            profiler.begin_zone(name)
        elseif choice <= 7 then
            end_zone(model, choice == 7 and string.char(96 + random(3)) or nil)
        elseif choice <= 9 and depth < 6 then
            protect(model, depth)
        elseif choice == 10 and depth < 6 then
            local child = model.child or { thread = coroutine.create(act), level = 1, depth = depth + 1 }
            model.child = nil
            resume(model, child)
        elseif choice == 11 and model.resumer then
            coroutine.yield()
        elseif choice == 12 and depth > 0 and random(3) == 1 then
            error(false)
        end
    end
end

local function check(frame)
    local path, seen = {}, 0
    for _, entry in ipairs(frame.entries) do
        path[entry.depth] = entry
        if entry.name == "mark" then
            local names, level = {}, 0
            for depth = 0, entry.depth do
                if path[depth].kind == "zone" then names[#names + 1] = path[depth].name end
                if path[depth].name == "act" then level = level + 1 end
            end
            seen = seen + 1
            assert(tonumber(entry.annotations[1]) == seen, "an annotation has moved")
            assert(concat(names) == expected[seen][1] and level == expected[seen][2], "wrong zones or calls")
        end
    end
    assert(seen == #expected)
    return seen
end

local function record(seed, entries)
    math.randomseed(seed)
    trace, expected, budget = profiler.tracer { entries = entries }, {}, 150
    local model = { level = 1 }
    trace:begin_frame()
    for _ = 1, 4 do act(model, 0) end
    trace:end_frame()
    local frame = trace:frames()[1]
    outline.describe(frame)
    trace:report()
    trace:delete()
    return frame
end

local marks = 0
for seed = 1, os.getenv "KEEP_LIGHT" and 2 or 60 do marks = marks + check(record(seed, 1 << 16)) end
print(marks > 0) -- expect: true

-- In a full frame, a paused zone may be forgotten.
function end_zone(_, name) profiler.end_zone(name) end
for seed = 1, os.getenv "KEEP_LIGHT" and 2 or 100 do
    local entries = seed * 7 % 200 + 1
    assert(#record(seed, entries).entries <= entries)
end
