-- Returns a function that sums one count of a heap profile over each function's name, with all that it calls.
return function(profile, count)
    local totals = setmetatable({}, { __index = function() return 0 end })
    for _, site in ipairs(profile:sites()) do
        local seen = {}
        for _, frame in ipairs(site.stack) do
            if not seen[frame.name] then totals[frame.name] = totals[frame.name] + site[count] end
            seen[frame.name] = true
        end
    end
    return totals
end
