-- A scheduler with priorities, and four classes of task that send each other messages through linked queues.
local scale = tonumber(arg[1]) or 1

local function class(parent)
    local new = setmetatable({}, parent)
    new.__index = new
    function new.new(...)
        local object = setmetatable({}, new)
        object:init(...)
        return object
    end
    return new
end

local Queue = class()

function Queue:init() self.count = 0 end
function Queue:is_empty() return self.count == 0 end

function Queue:push(message)
    if self.last then self.last.next = message else self.first = message end
    self.last = message
    self.count = self.count + 1
end

function Queue:pop()
    local message = self.first
    self.first, message.next = message.next, nil
    if not self.first then self.last = nil end
    self.count = self.count - 1
    return message
end

local Task = class()

function Task:init(priority, target)
    self.priority = priority
    self.target = target
    self.inbox = Queue.new()
    self.runs = 0
end

function Task:is_ready() return not self.inbox:is_empty() end
function Task:send(message) self.target.inbox:push(message) end

function Task:run()
    self.runs = self.runs + 1
    self:handle(self.inbox:pop())
end

local Source = class(Task)

function Source:init(priority, target, count)
    Task.init(self, priority, target)
    self.remaining = count
end

function Source:is_ready() return self.remaining > 0 end

function Source:run()
    for _ = 1, 4 do self:send({ value = self.remaining, hops = 0 }) end
    self.remaining = self.remaining - 1
end

local Worker = class(Task)

function Worker:handle(message)
    message.value = (message.value * 31 + self.runs) % 10007
    message.hops = message.hops + 1
    self:send(message)
end

local Router = class(Task)

function Router:init(priority, target)
    Task.init(self, priority, target)
    self.workers = {}
end

function Router:handle(message)
    if message.hops >= 3 then return self:send(message) end
    self.workers[message.value % #self.workers + 1].inbox:push(message)
end

local Sink = class(Task)

function Sink:init(priority)
    Task.init(self, priority)
    self.total = 0
end

function Sink:handle(message) self.total = self.total + message.value end

local Scheduler = class()

function Scheduler:init() self.tasks = {} end

function Scheduler:add(task)
    table.insert(self.tasks, task)
    return task
end

function Scheduler:choose()
    local best
    for _, task in ipairs(self.tasks) do
        if task:is_ready() and (not best or task.priority > best.priority) then best = task end
    end
    return best
end

function Scheduler:run()
    local task = self:choose()
    while task do
        task:run()
        task = self:choose()
    end
end

local scheduler = Scheduler.new()
local sink = scheduler:add(Sink.new(2))
local router = scheduler:add(Router.new(4, sink))
for i = 1, 3 do router.workers[i] = scheduler:add(Worker.new(2 * i + 1, router)) end
scheduler:add(Source.new(1, router, math.ceil(25000 * scale)))
scheduler:run()
print(sink.runs, sink.total)
