-- usage: lines.lua FILE... Runs generated programs. If LINE_HOOK is set, it prints what a line hook has seen,
-- as "FILE LINE COUNT".
package.path = arg[0]:gsub("[^/]*$", "?.lua", 1)
local uses_hook = os.getenv "LINE_HOOK" ~= nil
local set_hook, get_info, counts = debug.sethook, debug.getinfo, {}

local function count_line(_, line)
   local lines = counts[get_info(2, "S").source]
   if lines then lines[line] = (lines[line] or 0) + 1 end
end

local function watch_this_coroutine()
   if uses_hook then set_hook(count_line, "l") end
end

-- luacheck: push ignore 122
-- The programs' own hooks would replace this one, and a new coroutine starts with none.
function debug.sethook() end
for _, name in ipairs { "create", "wrap" } do
   local make = coroutine[name]
   coroutine[name] = function(body)
      return make(type(body) ~= "function" and body or function(...)
         watch_this_coroutine()
         return body(...)
      end)
   end
end
-- luacheck: pop

local make_globals = require "helpers"
local string_metatable = getmetatable("")

for _, path in ipairs(arg) do
   local lines = {}
   for line in io.lines(path) do lines[#lines + 1] = line end
   local globals = make_globals({}, lines)
   local program = assert(loadfile(path, "t", globals))
   counts = { ["@" .. path] = {} }
   string_metatable.__index = globals.string
   watch_this_coroutine()
   globals.try(program)
   set_hook()
   string_metatable.__index = string
   for line, count in pairs(counts["@" .. path]) do io.write(path, " ", line, " ", count, "\n") end
end
