-- Describes a call in a way that can be compared between two implementations.

local function describe(...)
    local values = table.pack(...)
    for index = 1, values.n do values[index] = ("%q"):format(values[index]) end
    return table.concat(values, " ") .. "\n"
end

---@param action function
---@return string description of its results, or of its error
return function(action, ...) return describe(pcall(action, ...)) end
