-- Fills two tables of an in-memory SQLite database, and prints how far each made it grow. A second database is closed.
local environment = require("luasql.sqlite3").sqlite3()
local database = assert(environment:connect(":memory:"))
local scratch = assert(environment:connect(":memory:"))

local function ask(query)
   local cursor = assert(database:execute(query))
   local answer = cursor:fetch()
   cursor:close()
   return math.tointeger(tonumber(answer))
end

local function count_bytes() return ask "pragma page_count" * ask "pragma page_size" end

local HUNDRED_ROWS <const> = [[
   with recursive numbers(n) as (values (1) union all select n + 1 from numbers where n < 100)
   insert into %s select zeroblob(n * 9) from numbers]]

local function fill_events()
   assert(database:execute "create table events (body blob)")
   for _ = 1, 200 do assert(database:execute(HUNDRED_ROWS:format "events")) end
end

local function fill_users()
   assert(database:execute "create table users (photo blob)")
   for _ = 1, 100 do assert(database:execute(HUNDRED_ROWS:format "users")) end
end

local function fill_scratch()
   assert(scratch:execute "create table notes (body blob)")
   for _ = 1, 20 do assert(scratch:execute(HUNDRED_ROWS:format "notes")) end
   scratch:close()
end

fill_events()
local event_bytes = count_bytes()
coroutine.wrap(fill_users)()
fill_scratch()
print(event_bytes, count_bytes() - event_bytes)
