-- Filters a signal: a radix-2 fast Fourier transform, a cut of the high frequencies, and the inverse transform.
local scale = tonumber(arg[1]) or 1
local SIZE = 4096

local function reorder(re, im)
    local n, j = #re, 0
    for i = 0, n - 2 do
        if i < j then
            re[i + 1], re[j + 1] = re[j + 1], re[i + 1]
            im[i + 1], im[j + 1] = im[j + 1], im[i + 1]
        end
        local bit = math.floor(n / 2)
        while bit <= j do
            j = j - bit
            bit = math.floor(bit / 2)
        end
        j = j + bit
    end
end

local function transform(re, im, direction)
    reorder(re, im)
    local half = 1
    while half < #re do
        local angle = direction * math.pi / half
        local step_re, step_im = math.cos(angle), math.sin(angle)
        for start = 1, #re, 2 * half do
            local w_re, w_im = 1.0, 0.0
            for i = start, start + half - 1 do
                local j = i + half
                local t_re, t_im = w_re * re[j] - w_im * im[j], w_re * im[j] + w_im * re[j]
                re[j], im[j] = re[i] - t_re, im[i] - t_im
                re[i], im[i] = re[i] + t_re, im[i] + t_im
                w_re, w_im = w_re * step_re - w_im * step_im, w_re * step_im + w_im * step_re
            end
        end
        half = 2 * half
    end
end

local power = 0
for round = 1, 100 * scale do
    local re, im = {}, {}
    for i = 1, SIZE do re[i], im[i] = (i * round) % 101 / 50 - 1, 0.0 end
    transform(re, im, -1)
    for i = 500, SIZE - 498 do re[i], im[i] = 0.0, 0.0 end
    transform(re, im, 1)
    for i = 1, SIZE do power = power + (re[i] / SIZE) ^ 2 end
end
print(string.format("%.4f", power))
