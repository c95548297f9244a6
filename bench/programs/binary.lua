-- Bitwise operators, integer division, string.pack and utf8: framing, checksumming and encoding messages.
-- Needs Lua 5.4.
local scale = tonumber(arg[1]) or 1

local crc_table <const> = {}
for byte = 0, 255 do
    local crc = byte
    for _ = 1, 8 do crc = crc & 1 == 1 and crc >> 1 ~ 0xEDB88320 or crc >> 1 end
    crc_table[byte] = crc
end

local function crc32(data)
    local crc = 0xFFFFFFFF
    for i = 1, #data do crc = crc_table[(crc ~ data:byte(i)) & 0xFF] ~ crc >> 8 end
    return ~crc & 0xFFFFFFFF
end

local alphabet <const> = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
local function base64(data)
    local out = {}
    for i = 1, #data // 3 * 3, 3 do
        local a, b, c = data:byte(i, i + 2)
        local bits = a << 16 | b << 8 | c
        for shift = 18, 0, -6 do
            local index = (bits >> shift & 63) + 1
            out[#out + 1] = alphabet:sub(index, index)
        end
    end
    return table.concat(out)
end

local function scramble(state, rounds)
    for _ = 1, rounds do
        state = state ~ state << 13
        state = state ~ state >> 7
        state = state ~ state << 17
    end
    return state
end

local digest = 1
for id = 1, 22000 * scale do
    digest = scramble(digest, 50)
    local text = "température " .. utf8.char(0x3B1 + digest % 20, 0x2603) .. " reading"
    local frame = string.pack("<I4i8ds2", id, digest, id / 8, text)
    local _, copy, _, payload = string.unpack("<I4i8ds2", frame)
    for _, code in utf8.codes(payload) do copy = copy + code end
    digest = copy ~ crc32(base64(frame)) ~ utf8.len(payload)
end
print(digest)
