-- Two container classes: a heap with a comparison function orders requests, and an LRU cache answers them.
local scale = tonumber(arg[1]) or 1

local Heap = {}
Heap.__index = Heap

function Heap.new(comes_before) return setmetatable({ items = {}, comes_before = comes_before }, Heap) end
function Heap:swap(i, j) self.items[i], self.items[j] = self.items[j], self.items[i] end
function Heap:is_before(i, j) return self.comes_before(self.items[i], self.items[j]) end

function Heap:push(item)
    table.insert(self.items, item)
    local child = #self.items
    while child > 1 do
        local parent = math.floor(child / 2)
        if not self:is_before(child, parent) then break end
        self:swap(child, parent)
        child = parent
    end
end

function Heap:pop()
    self:swap(1, #self.items)
    local top, parent = table.remove(self.items), 1
    while 2 * parent <= #self.items do
        local child = 2 * parent
        if child < #self.items and self:is_before(child + 1, child) then child = child + 1 end
        if not self:is_before(child, parent) then break end
        self:swap(child, parent)
        parent = child
    end
    return top
end

local Cache = {}
Cache.__index = Cache

function Cache.new(capacity)
    local ring = {}
    ring.newer, ring.older = ring, ring
    return setmetatable({ capacity = capacity, count = 0, entries = {}, ring = ring }, Cache)
end

local function unlink(entry) entry.newer.older, entry.older.newer = entry.older, entry.newer end

function Cache:make_newest(entry)
    entry.newer, entry.older = self.ring, self.ring.older
    entry.older.newer, self.ring.older = entry, entry
end

function Cache:get(key)
    local entry = self.entries[key]
    if not entry then return nil end
    unlink(entry)
    self:make_newest(entry)
    return entry.value
end

function Cache:put(key, value)
    if self.count == self.capacity then
        local oldest = self.ring.newer
        unlink(oldest)
        self.entries[oldest.key] = nil
    else
        self.count = self.count + 1
    end
    self.entries[key] = { key = key, value = value }
    self:make_newest(self.entries[key])
end

local seed = 11
local function random(count)
    seed = seed * 16807 % 2147483647
    return seed % count + 1
end

local requests, cache, hits = Heap.new(function(a, b) return a.time < b.time end), Cache.new(300), 0
for _ = 1, 500 do requests:push({ time = random(1000), page = random(1000) }) end
for _ = 1, 220000 * scale do
    local request = requests:pop()
    if cache:get(request.page) then hits = hits + 1 else cache:put(request.page, request.time) end
    requests:push({ time = request.time + random(1000), page = random(random(1000)) })
end
print(hits, requests:pop().time)
