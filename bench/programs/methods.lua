-- Class idioms: fields set one by one, three levels of inheritance, calls to the parent, sites that see four classes.
local scale = tonumber(arg[1]) or 1

local function class(parent)
    local new = setmetatable({}, parent)
    new.__index = new
    return new
end

local Account = class()

function Account:new(owner, balance)
    local account = setmetatable({}, self)
    account.owner = owner
    account.balance = balance
    account.operations = 0
    account:init()
    return account
end

function Account:init() self.frozen = false end
function Account:get_balance() return self.balance end
function Account:fee() return self.frozen and 0 or 1 end
function Account:can_pay(amount) return not self.frozen and self:get_balance() >= amount end

function Account:deposit(amount)
    self.balance = self.balance + amount
    self.operations = self.operations + 1
    return self
end

function Account:transfer(target, amount)
    local cost = amount + self:fee()
    if not self:can_pay(cost) then return false end
    self:deposit(-cost)
    target:deposit(amount)
    return true
end

local Savings = class(Account)

function Savings:init()
    Account.init(self)
    self.reserve = 100
end

function Savings:can_pay(amount) return Account.can_pay(self, amount + self.reserve) end

local Junior = class(Savings)

function Junior:init()
    Savings.init(self)
    self.limit = 40
end

function Junior:can_pay(amount) return amount <= self.limit and Savings.can_pay(self, amount) end

local Business = class(Account)
function Business:fee() return self.operations % 3 end

local kinds = { Account, Savings, Junior, Business }
local accepted, money = 0, 0
for _ = 1, 120 * scale do
    local accounts = {}
    for i = 1, 250 do accounts[i] = kinds[i % #kinds + 1]:new("owner", 200 + i) end
    for step = 1, 8000 do
        local from, to = accounts[step % 250 + 1], accounts[step * 31 % 250 + 1]
        if from:transfer(to, step % 60) then accepted = accepted + 1 end
    end
    for _, account in ipairs(accounts) do money = money + account:get_balance() end
end
print(accepted, money)
