-- Debian's busted, unmodified, runs a suite with nested blocks, deep comparisons, spies and expected errors.
-- luacheck: std +busted
require "busted.runner" { output = "TAP" }

local Cart = {}
Cart.__index = Cart

function Cart:add(name, cents)
    if cents < 0 then error("negative price", 0) end
    self.items[#self.items + 1] = { name = name, cents = cents }
    self.on_change(name)
end

for group = 1, 60 do
    describe("cart " .. group, function()
        local cart
        before_each(function() cart = setmetatable({ items = {}, on_change = function() end }, Cart) end)

        for cents = 1, 4 do
            it("keeps an item of " .. cents, function()
                cart:add("tea", cents)
                assert.are.same({ { name = "tea", cents = cents } }, cart.items)
                assert.is_not.equal(0, #cart.items)
            end)
        end

        it("tells its listener", function()
            spy.on(cart, "on_change")
            cart:add("milk", group)
            assert.spy(cart.on_change).was.called_with("milk")
        end)

        it("refuses a negative price", function()
            assert.has_error(function() cart:add("debt", -1) end, "negative price")
        end)
    end)
end
