-- What the tests of hot code share. A loop of TURNS is well past a threshold of 1,000, which CTest sets, at LATE.
local hot = { TURNS = 3000, LATE = 2500 }

-- Compiles a function of its own, so that it meets only the types that one test gives it.
function hot.fresh(parameters, body)
    return assert(load(("return function(%s) %s end"):format(parameters, body), "=fresh"))()
end

-- Calls `f` with the arguments often enough to have it compiled for them, and returns it.
function hot.warm(f, ...)
    for _ = 1, 1200 do f(...) end
    return f
end

return hot
