-- What every host runs. It fails if a host's -ffast-math has reached the VM, or if a module cannot find the API.
local nan = tonumber "0.0" / 0
assert(nan ~= nan and math.tointeger(nan) == nil and not pcall(rawset, {}, nan, 1))
if os.getenv "IS_STATIC" == nil then assert(require "module" == "loaded") end

local function spin() while os.clock() < 0.1 do end end
spin()
