-- Passes, fails and raises on purpose, so that every kind of report is compared.
-- luacheck: std +busted
local Queue = require "queue"

describe("a queue", function()
   local queue
   before_each(function() queue = Queue.new() end)

   it("keeps its order", function()
      for number = 1, 100000 do queue:push(number) end
      for number = 1, 100000 do assert(queue:pop() == number) end
   end)

   it("refuses to pop nothing", function()
      assert.has_error(function() queue:pop() end, "the queue is empty")
   end)

   it("can be spied on", function()
      spy.on(Queue, "push")
      queue:push "a"
      assert.spy(Queue.push).was_called_with(match._, "a")
      Queue.push:revert()
   end)

   it("fails a comparison", function() assert.are.same({ 1, { 2 } }, { 1, { 3 } }) end)
   it("raises", function() return queue.missing.field end)
   pending("waits")
end)
