-- luv runs callbacks on the main thread, resumes coroutines from them, and dumps functions into states on new threads.
local uv = require "luv"

local function sleep(milliseconds)
   local thread, timer = coroutine.running(), uv.new_timer()
   timer:start(milliseconds, 0, function()
      timer:close()
      assert(coroutine.resume(thread, "woke"))
   end)
   return coroutine.yield()
end
coroutine.wrap(function()
   for round = 1, 3 do
      print(round, sleep(1))
      collectgarbage()
   end
end)()
uv.run()

local answers = {}
local work = uv.new_work(function(limit)
   local squares = {}
   for number = 1, limit do squares[number] = { number * number } end
   return limit, squares[limit][1]
end, function(index, square) answers[index // 10000] = square end)
for index = 1, 6 do work:queue(index * 10000) end
uv.run()
print(table.concat(answers, " "))

local async
async = uv.new_async(function(text)
   print(text)
   async:close()
end)
uv.new_thread(function(handle, word) handle:send(word:upper() .. " from " .. _VERSION) end, async, "hello"):join()
uv.run()

local output, received = uv.new_pipe(), {}
local process
process = uv.spawn("echo", { args = { "from a child" }, stdio = { nil, output } }, function() process:close() end)
output:read_start(function(_, data)
   if data then received[#received + 1] = data else output:close() end
end)
uv.run()
print(table.concat(received), uv.fs_stat "nowhere")
