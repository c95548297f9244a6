-- Returns a function that makes a value which prints when it is closed, and then runs `action`.
return function(name, action)
    return setmetatable({}, {
        __close = function(_, problem)
            print("close " .. name, problem)
            if action then action() end
        end,
    })
end
