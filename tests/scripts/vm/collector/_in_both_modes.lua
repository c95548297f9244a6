-- Returns a function that runs `test` under each collector mode and prints its results.
return function(test)
    for _, mode in ipairs { "incremental", "generational" } do
        collectgarbage(mode)
        print(mode, test())
    end
end
