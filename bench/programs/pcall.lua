-- Protected calls that mostly succeed, with string errors, table errors, run-time errors and message handlers.
local scale = tonumber(arg[1]) or 1

local function validate(order)
    assert(type(order.quantity) == "number", "quantity must be a number")
    if order.quantity > 95 then error({ code = 413, quantity = order.quantity }) end
    if order.quantity == 0 then error("nothing ordered") end
    return order.quantity * order.item.price, order.quantity
end

local function checkout(order)
    local ok, cost = pcall(validate, order)
    if not ok then error(cost, 0) end
    return cost
end

local function classify(problem) return type(problem) == "table" and problem.code or 500 end

local orders = {}
for i = 1, 1000 do
    orders[i] = { quantity = i % 211 == 0 and "many" or i % 100, item = i % 67 ~= 0 and { price = i % 9 } or nil }
end

local revenue, codes = 0, 0
for _ = 1, 500 * scale do
    for i = 1, #orders do
        local ok, result = xpcall(checkout, classify, orders[i])
        if ok then revenue = revenue + result else codes = codes + result end
        if pcall(function() return orders[i].item.price end) then revenue = revenue + 1 end
    end
end
print(revenue, codes)
