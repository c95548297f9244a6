-- Profiles as Lua holds and reads them.
-- skip lua5.4: needs tycho.profiler
print(package.loaded["tycho.profiler"], rawget(_G, "tycho"), rawget(_G, "profiler")) -- expect: nil	nil	nil
local profiler = require "tycho.profiler"
local NEVER <const> = 1000 * 1000 * 1000

local function find(nodes, name)
    for _, node in ipairs(nodes) do
        if node.name == name then return node end
    end
end
local function titles()
    local list = {}
    for i, profile in ipairs(profiler.profiles()) do list[i] = profile:summary().title end
    return table.concat(list, " ")
end

local Account = {}
function Account:deposit() profiler.collect_sample() end
profiler.start("a", { interval_us = NEVER, max_samples = 2 })
profiler.start("b", { interval_us = NEVER // 4, plain_names = true, split_by_calling_line = true })
print(profiler.sampler_interval()) -- expect: 250000000
for _ = 1, 3 do Account:deposit() end
local b, a = profiler.stop(), profiler.stop("a")
local summary, nodes = a:summary(), a:nodes()
print(summary.title, summary.ticks, summary.samples, #a:samples()) -- expect: a	3	2	2
local node = find(nodes, "Account:deposit")
print(node.kind, node.defined_line, node.url:match("[^/]*$"), node.total_ticks) -- expect: lua	19	profiles.lua	3
print(nodes[1].name, nodes[node.parent_id].children[1] == node) -- expect: (root)	true
print(find(b:nodes(), "deposit").calling_line) -- expect: 23
print(a:report(1):match('^CPU profile "a": .- 3 samples') ~= nil) -- expect: true

for _, title in ipairs { "c", "d" } do
    profiler.start(title)
    Account[title] = profiler.stop()
end
print(titles()) -- expect: b a c d
a:delete()
a:delete()
Account.c = nil
collectgarbage()
collectgarbage()
print(titles()) -- expect: b d
profiler.delete_profiles()
print(#profiler.profiles(), pcall(b.nodes, b)) -- expect: 0	false	attempt to use a deleted tycho.CpuProfile

-- A recording keeps the coroutine that it watches alive, and no longer.
local weak = setmetatable({ coroutine.create(print) }, { __mode = "v" })
do
    local thread = coroutine.create(print)
    weak[1] = thread
    profiler.start { coroutine = thread }
end
collectgarbage()
print(type(weak[1])) -- expect: thread
profiler.stop()
collectgarbage()
print(weak[1]) -- expect: nil

local kept = {}
local function fill() kept[1] = string.rep("x", 100000) end
profiler.start_heap("heap", { interval_bytes = 1 })
print(profiler.set_tag("ui") == "", profiler.tag()) -- expect: true	ui
fill()
print(profiler.set_tag()) -- expect: ui
local heap <close> = profiler.read_heap("heap")
local site = heap:sites()[1]
print(site.tag, site.live_bytes // 10000, site.stack[1].name, site.stack[2].line) -- expect: ui	10	string.rep	61
print(heap:nodes()[site.node_id].is_builtin, heap:samples()[1].ordinal > 0) -- expect: true	true
print(heap:report(1):match("#1 .-(fill [^\n]*)"))
-- expect: fill profiles.lua:61   local function fill() kept[1] = string.rep("x", 100000) end
profiler.clear_heap()
print(profiler.stop_heap():summary().live_bytes < 10000) -- expect: true

-- A finalizer that deletes a profile while it is being read does not pull it from under the reader.
profiler.start { interval_us = NEVER }
for _ = 1, 2000 do profiler.collect_sample() end
local doomed, was_deleted = profiler.stop(), false
local function read_while_doomed()
    setmetatable({}, { __gc = function()
        was_deleted = true
        doomed:delete()
    end })
    repeat
        local ok, samples = pcall(doomed.samples, doomed)
        assert(not ok or #samples == 2000)
    until was_deleted
end
read_while_doomed()
print((pcall(doomed.samples, doomed))) -- expect: false
