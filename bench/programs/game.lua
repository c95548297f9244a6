-- A game loop in a beginner's style: globals, entities of many shapes, and fields that go nil and come back.
-- luacheck: allow defined top
local scale = tonumber(arg[1]) or 1
local seed = 42
local function random(limit)
    seed = seed * 16807 % 2147483647
    return seed % limit + 1
end

WIDTH, HEIGHT, CELL = 640, 480, 64
entities, timers, grid = {}, {}, {}
stats = { score = 0, spawned = 0, pickups = 0 }

function clamp(value, low, high) return math.max(low, math.min(high, value)) end
function after(frames, action) table.insert(timers, { frames = frames, action = action }) end
function cell_of(entity) return math.floor(entity.x / CELL) .. ":" .. math.floor(entity.y / CELL) end

function spawn(kind, x, y)
    local entity = { kind = kind, x = x or random(WIDTH), y = y or random(HEIGHT) }
    if kind == "monster" then
        entity.health = 3
        if random(3) == 1 then entity.armor = 1 end
        if random(4) == 1 then entity.boss = true end
    elseif kind == "archer" then
        entity.cooldown = random(10)
        entity.ammo = 20
    elseif kind == "arrow" then
        entity.lifetime = 25
    else
        entity.value = random(5)
    end
    if kind ~= "coin" then entity.velocity = { x = random(9) - 5, y = random(9) - 5 } end
    stats.spawned = stats.spawned + 1
    table.insert(entities, entity)
end

behaviours = {}

function behaviours.archer(self, other)
    if other.kind == "coin" and not other.dead then
        other.dead = true
        self.ammo = self.ammo + other.value
        stats.pickups = stats.pickups + 1
    elseif other.kind == "monster" and not self.cooldown and self.ammo > 0 then
        self.cooldown, self.ammo = 8, self.ammo - 1
        spawn("arrow", self.x, self.y)
    end
end

function behaviours.arrow(self, other)
    if other.health and not other.dead and math.abs(other.x - self.x) + math.abs(other.y - self.y) < 40 then
        self.dead, other.stunned = true, true
        other.health = other.health - 2 + (other.armor or 0)
        after(5, function() other.stunned = nil end)
        if other.health <= 0 then
            other.dead = true
            stats.score = stats.score + (other.boss and 50 or 10)
            spawn("coin", other.x, other.y)
            after(20, function() spawn("monster") end)
        end
    end
end

function move(entity)
    local velocity = entity.velocity
    if velocity and not entity.stunned then
        entity.x = clamp(entity.x + velocity.x, 0, WIDTH)
        entity.y = clamp(entity.y + velocity.y, 0, HEIGHT)
        if entity.x == 0 or entity.x == WIDTH then velocity.x = -velocity.x end
        if entity.y == 0 or entity.y == HEIGHT then velocity.y = -velocity.y end
    end
    if entity.cooldown then entity.cooldown = entity.cooldown > 1 and entity.cooldown - 1 or nil end
    if entity.lifetime then
        entity.lifetime = entity.lifetime - 1
        if entity.lifetime == 0 then entity.dead = true end
    end
end

function update()
    grid = {}
    for _, entity in ipairs(entities) do
        move(entity)
        entity.cell = cell_of(entity)
        grid[entity.cell] = grid[entity.cell] or {}
        table.insert(grid[entity.cell], entity)
    end
    for i = 1, #entities do
        local entity = entities[i]
        if behaviours[entity.kind] then
            for _, other in ipairs(grid[entity.cell]) do
                if other ~= entity and not entity.dead then behaviours[entity.kind](entity, other) end
            end
        end
    end
    for i = #timers, 1, -1 do
        timers[i].frames = timers[i].frames - 1
        if timers[i].frames == 0 then table.remove(timers, i).action() end
    end
    for i = #entities, 1, -1 do
        if entities[i].dead then table.remove(entities, i) end
    end
end

for i = 1, 240 do spawn(i % 3 == 0 and "archer" or "monster") end
for _ = 1, 800 * scale do update() end
print(stats.score, stats.spawned, stats.pickups, #entities)
