-- The sieve of Eratosthenes, and the widest gap between the primes that it finds.
local scale = tonumber(arg[1]) or 1

local function primes_up_to(limit)
    local is_prime, primes = {}, {}
    for n = 1, limit do is_prime[n] = n > 1 end
    for n = 2, limit do
        if is_prime[n] then
            primes[#primes + 1] = n
            for multiple = n * n, limit, n do is_prime[multiple] = false end
        end
    end
    return primes
end

local count, widest = 0, 0
for round = 1, 200 * scale do
    local primes = primes_up_to(100000 + round % 100)
    count = count + #primes
    for i = 2, #primes do widest = math.max(widest, primes[i] - primes[i - 1]) end
end
print(count, widest)
