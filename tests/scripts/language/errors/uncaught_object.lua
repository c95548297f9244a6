-- An uncaught error object is shown through its __tostring.
error(setmetatable({}, { __tostring = function() return "disk on fire" end })) -- expect error: disk on fire
