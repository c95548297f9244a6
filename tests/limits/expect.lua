-- Asserts that a call fails with a certain message.

---@param name string
---@param message string plain text that the error must contain
---@param action function
return function(name, message, action, ...)
    local succeeded, problem = pcall(action, ...)
    if not succeeded and tostring(problem):find(message, 1, true) then return end
    error(("%s: wanted '%s', got %s"):format(name, message, succeeded and "no error" or tostring(problem):sub(-200)), 2)
end
