-- usage: damage.lua CHUNK
-- Cuts the chunk short at each byte, and changes each byte. What still loads is dumped, loaded again and run.
local file <close> = assert(io.open(arg[1], "rb"))
local chunk = file:read "a"

for length = 1, #chunk - 1 do
   local _, message = load(chunk:sub(1, length), "=cut", "b")
   assert(message == "cut: bad binary format (truncated chunk)", message)
end

local function run(damaged)
   local thread = coroutine.create(damaged)
   debug.sethook(thread, function() error "too long" end, "", 400)
   coroutine.resume(thread)
   coroutine.close(thread)
end

local refused, loaded = 0, 0
for position = 1, #chunk do
   for bit = 0, 7 do
      local flipped = string.char(chunk:byte(position) ~ 1 << bit)
      local bytes = chunk:sub(1, position - 1) .. flipped .. chunk:sub(position + 1)
      local globals = { next = next, pcall = pcall, select = select, setmetatable = setmetatable }
      local damaged, message = load(bytes, "=damaged", "b", globals)
      if damaged then
         assert(load(string.dump(damaged), "=again", "b"))
         run(damaged)
         loaded = loaded + 1
      else
         assert(position == 1 or message:find "^damaged: bad binary format %(", message)
         refused = refused + 1
      end
   end
end
print(refused > 0, loaded > 0)
