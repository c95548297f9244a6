-- The script of examples/game_host.c: a flock that chases a target, with a hitch and a leak of textures to find.
-- luacheck: globals load_level update draw  read globals engine

---@class Bird
---@field x number
---@field y number
local Bird = {}
Bird.__index = Bird

---@param x number
---@param y number
function Bird:steer(x, y)
    local distance = math.sqrt((x - self.x) ^ 2 + (y - self.y) ^ 2) + 1
    self.x, self.y = self.x + (x - self.x) / distance, self.y + (y - self.y) / distance
end

---@type Bird[]
local flock = {}

---@type number[][]
local terrain = {}

---@param size integer
local function generate_terrain(size)
    for row = 1, size do
        terrain[row] = {}
        for column = 1, size do terrain[row][column] = math.sin(row / 9) * math.cos(column / 7) end
    end
end

---@param count integer
local function spawn_flock(count)
    for i = 1, count do flock[i] = setmetatable({ x = i % 20 * 10, y = i // 20 * 10 }, Bird) end
end

local bird_texture = engine.new_texture(16, 16)

function load_level()
    local loading_screen = engine.new_texture(1920, 1080)
    generate_terrain(700)
    spawn_flock(200)
    engine.release(loading_screen)
end

-- The hitch: each row is copied again for every cell that joins it.
---@return integer bytes
local function autosave()
    local bytes = 0
    for row = 1, 30 do
        local line = ""
        for _, height in ipairs(terrain[row]) do line = line .. height .. "," end
        bytes = bytes + #line
    end
    return bytes
end

local function chirp() engine.play(0.3) end

---@param frame integer
function update(frame)
    local x, y = 100 * math.cos(frame / 30), 100 * math.sin(frame / 30)
    for _, bird in ipairs(flock) do bird:steer(x, y) end
    if frame % 3 == 0 then chirp() end
    if frame == 100 then engine.annotate(("saved %d bytes"):format(autosave())) end
end

-- The leak: a text never comes back, but its texture stays in the cache.
---@type table<string, userdata>
local labels = {}

---@param text string
---@return userdata texture
local function label(text)
    if not labels[text] then labels[text] = engine.new_texture(1024, 256) end
    return labels[text]
end

---@param frame integer
function draw(frame)
    for _, bird in ipairs(flock) do engine.draw(bird_texture, math.floor(bird.x), math.floor(bird.y)) end
    engine.draw(label("score " .. (frame - 1) // 6), 0, 0)
end
