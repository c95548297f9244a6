-- Writes chunks in the format of luac5.4, from instructions that no compiler need have made.
local names = [[MOVE LOADI LOADF LOADK LOADKX LOADFALSE LFALSESKIP LOADTRUE LOADNIL GETUPVAL SETUPVAL GETTABUP GETTABLE
  GETI GETFIELD SETTABUP SETTABLE SETI SETFIELD NEWTABLE SELF ADDI ADDK SUBK MULK MODK POWK DIVK IDIVK BANDK BORK BXORK
  SHRI SHLI ADD SUB MUL MOD POW DIV IDIV BAND BOR BXOR SHL SHR MMBIN MMBINI MMBINK UNM BNOT NOT LEN CONCAT CLOSE TBC JMP
  EQ LT LE EQK EQI LTI LEI GTI GEI TEST TESTSET CALL TAILCALL RETURN RETURN0 RETURN1 FORLOOP FORPREP TFORPREP TFORCALL
  TFORLOOP SETLIST CLOSURE VARARG VARARGPREP EXTRAARG]]
local opcodes, count = {}, 0
for name in names:gmatch "%S+" do opcodes[name], count = count, count + 1 end

local wide_offsets = { LOADI = 0xFFFF, LOADF = 0xFFFF, LOADK = 0, CLOSURE = 0, FORLOOP = 0, FORPREP = 0, TFORPREP = 0,
  TFORLOOP = 0 }

-- "NAME a b c", with a last "k" to set that bit.
local function encode(text)
  local name, operands = text:match "%u+%d?", {}
  for operand in text:gmatch " (-?%d+)" do operands[#operands + 1] = tonumber(operand) end
  local a, b, c = operands[1] or 0, operands[2] or 0, operands[3] or 0
  if name == "JMP" then return opcodes[name] | a + 0xFFFFFF << 7 end
  if wide_offsets[name] then return opcodes[name] | a << 7 | b + wide_offsets[name] << 15 end
  return opcodes[name] | a << 7 | (text:find "k%s*$" and 1 or 0) << 15 | b << 16 | c << 24
end

local function size(number)
  local bytes = string.char(number & 0x7F | 0x80)
  while number > 0x7F do
    number = number >> 7
    bytes = string.char(number & 0x7F) .. bytes
  end
  return bytes
end

local function list(items, write)
  local parts = {}
  for index, item in ipairs(items or {}) do parts[index] = write(item) end
  return size(#parts) .. table.concat(parts)
end

local function write_constant(value)
  if type(value) == "string" then return "\4" .. size(#value + 1) .. value end
  return math.type(value) == "integer" and string.pack("<Bi8", 3, value) or string.pack("<Bd", 19, value)
end

-- The code is the first item, with ";" between instructions. `captures` lists registers. The function is stripped.
local function write_function(f)
  local code = {}
  for text in f[1]:gmatch "[^;]+" do code[#code + 1] = string.pack("<I4", encode(text)) end
  return "\x80\x81\x81" .. string.char(f.parameters or 0, 0, f.registers or 10) .. list(code, tostring) ..
    list(f.constants, write_constant) .. list(f.captures, function(index) return string.char(1, index, 0) end) ..
    list(f.functions, write_function) .. "\x80\x80\x80\x80"
end

return function(main)
  return "\27LuaT\0\x19\x93\r\n\x1a\n\4\8\8" .. string.pack("<i8dB", 0x5678, 370.5, #(main.captures or {})) ..
    write_function(main)
end
