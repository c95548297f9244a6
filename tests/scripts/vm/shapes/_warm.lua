-- Returns a function that calls `site` often enough to fill its caches, and returns the last results.
return function(site, ...)
    for _ = 1, 20 do site(...) end
    return site(...)
end
