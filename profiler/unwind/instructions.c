// See instructions.h.
#include "profiler/unwind/instructions.h"

// Only such a function saves the two registers that carry an exception, which are the first two.
bool instructions_may_catch(const Row *row) {
    return !row->is_signal_frame && row->rule_count > 1 && row->rules[0].kind == RULE_AT_OFFSET &&
           row->rules[1].kind == RULE_AT_OFFSET && row->rules[1].target == 1;
}

#ifdef __aarch64__

enum { LINK_REGISTER = 30 };

bool instructions_follow_call(Memory *memory, uintptr_t address) {
    uint64_t word = 0;
    if (address % 4 != 0 || !memory_load(memory, address - 4, 4, &word)) return false;
    return (word & 0xFC000000) == 0x94000000 || (word & 0xFEFF0000) == 0xD63F0000; // bl; blr and its signed forms
}

uintptr_t instructions_strip_signature(uintptr_t address) {
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link)); // xpaclri, which older processors ignore
    return link;
}

Row instructions_make_frameless_row(void) {
    return (Row){.frame_address = {RULE_REGISTER, .source = REGISTER_STACK},
                 .return_register = LINK_REGISTER,
                 .rule_count = 1,
                 .rules = {{RULE_SAME, .target = LINK_REGISTER}}};
}

// A stub is adrp x16; ldr x17, [x16, n]; add x16, x16, n; br x17.
bool instructions_are_frameless(Memory *memory, uintptr_t address) {
    uint64_t word = 0;
    if (memory_load(memory, address, 4, &word) && word == 0xD65F03C0) return true; // ret
    for (uintptr_t start = address - 12; start != address + 4; start += 4) {
        bool starts_stub = memory_load(memory, start, 4, &word) && (word & 0x9F00001F) == 0x90000010;
        if (starts_stub && memory_load(memory, start + 12, 4, &word) && word == 0xD61F0220) return true;
    }
    return false;
}

uintptr_t instructions_find_callee(Memory *memory, uintptr_t address) {
    uint64_t word = 0, page = 0, load = 0, jump = 0, slot = 0;
    if (!memory_load(memory, address - 4, 4, &word) || (word & 0xFC000000) != 0x94000000) return 0;
    uintptr_t callee = address - 4 + 4 * (((word & 0x3FFFFFF) ^ 0x2000000) - 0x2000000);
    bool is_stub = memory_load(memory, callee, 4, &page) && (page & 0x9F00001F) == 0x90000010 &&
                   memory_load(memory, callee + 4, 4, &load) && memory_load(memory, callee + 12, 4, &jump) &&
                   jump == 0xD61F0220;
    if (!is_stub) return callee;
    uint64_t pages = (((page >> 3 & 0x1FFFFC) | (page >> 29 & 3)) ^ 0x100000) - 0x100000;
    return memory_load(memory, ((callee >> 12) + pages) * 4096 + (load >> 10 & 0xFFF) * 8, 8, &slot) ? slot : 0;
}

bool instructions_measure_frame(Memory *memory, CodeRange function, const Row *row, uintptr_t *out_bytes) {
    (void)memory, (void)function, (void)row, (void)out_bytes;
    return false;
}

#else

enum { RETURN_ADDRESS_REGISTER = 16, WORD_BYTES = 8, CALL_DIRECT = 0xE8 };

// The length of an indirect call, from the two bytes after its opcode.
static size_t measure_indirect_call(uint8_t operand, uint8_t scaled_index) {
    enum { MODE_NO_OFFSET, MODE_BYTE_OFFSET, MODE_LONG_OFFSET, MODE_REGISTER, HAS_SCALED_INDEX = 4, HAS_NO_BASE = 5 };
    int mode = operand >> 6, base = operand & 7;
    if (mode == MODE_REGISTER) return 2;
    size_t length = base == HAS_SCALED_INDEX ? 3 : 2;
    if (base == HAS_SCALED_INDEX) base = scaled_index & 7;
    if (mode == MODE_BYTE_OFFSET) return length + 1;
    return mode == MODE_LONG_OFFSET || base == HAS_NO_BASE ? length + 4 : length;
}

bool instructions_follow_call(Memory *memory, uintptr_t address) {
    enum { CALL_INDIRECT = 0xFF, OPERATION_MASK = 0x38, OPERATION_CALL = 0x10, LONGEST = 7 };
    uint8_t bytes[LONGEST + 1] = {0};
    // Code may start at the start of a mapping.
    for (size_t length = 1; length <= LONGEST; length++) {
        uint8_t *start = bytes + LONGEST - length;
        if (!memory_copy(memory, address - length, 1, start)) return false;
        if (length == 5 && start[0] == CALL_DIRECT) return true;
        bool is_indirect = length > 1 && start[0] == CALL_INDIRECT && (start[1] & OPERATION_MASK) == OPERATION_CALL;
        if (is_indirect && measure_indirect_call(start[1], start[2]) == length) return true;
    }
    return false;
}

uintptr_t instructions_strip_signature(uintptr_t address) {
    return address;
}

Row instructions_make_frameless_row(void) {
    return (Row){.frame_address = {RULE_REGISTER, .source = REGISTER_STACK, .operand = WORD_BYTES},
                 .return_register = RETURN_ADDRESS_REGISTER,
                 .rule_count = 1,
                 .rules = {{RULE_AT_OFFSET, .target = RETURN_ADDRESS_REGISTER, .operand = -WORD_BYTES}}};
}

// Here and below, instructions are written as little-endian numbers.
enum { RETURN = 0xC3, CALL_THROUGH_TABLE = 0x15FF, JUMP_THROUGH_TABLE = 0x25FF };

static bool has_bytes(Memory *memory, uintptr_t address, size_t length, uint64_t wanted) {
    uint64_t bytes = 0;
    return memory_load(memory, address, length, &bytes) && bytes == wanted;
}

// endbr64, and the prefix `bnd`.
static uintptr_t skip_markers(Memory *memory, uintptr_t address) {
    if (has_bytes(memory, address, 4, 0xFA1E0FF3)) address += 4;
    return has_bytes(memory, address, 1, 0xF2) ? address + 1 : address;
}

bool instructions_are_frameless(Memory *memory, uintptr_t address) {
    address = skip_markers(memory, address);
    return has_bytes(memory, address, 1, RETURN) || has_bytes(memory, address, 2, JUMP_THROUGH_TABLE);
}

// For an instruction that ends at `end`, in a distance from there.
static uintptr_t read_target(Memory *memory, uintptr_t end) {
    Cursor cursor = {memory, end - 4, end, false};
    return end + cursor_read_signed(&cursor, 4);
}

static uintptr_t read_table(Memory *memory, uintptr_t end) {
    uint64_t slot = 0;
    return memory_load(memory, read_target(memory, end), WORD_BYTES, &slot) ? slot : 0;
}

uintptr_t instructions_find_callee(Memory *memory, uintptr_t address) {
    if (has_bytes(memory, address - 6, 2, CALL_THROUGH_TABLE)) return read_table(memory, address);
    if (!has_bytes(memory, address - 5, 1, CALL_DIRECT)) return 0;
    uintptr_t callee = read_target(memory, address), first = skip_markers(memory, callee);
    return has_bytes(memory, first, 2, JUMP_THROUGH_TABLE) ? read_table(memory, first + 6) : callee;
}

// Returns how much the instruction in `bytes` takes from the stack pointer, if it subtracts a constant; or 0.
static uint64_t read_reservation(uint64_t bytes) {
    enum { SUBTRACT_BYTE = 0xEC8348, SUBTRACT_LONG = 0xEC8148 };
    const uint32_t add_minus_128 = 0x80C48348;
    if ((uint32_t)bytes == add_minus_128) return 128;
    if ((bytes & 0x80FFFFFF) == SUBTRACT_BYTE) return bytes >> 24 & 0xFF;
    return (bytes & 0xFFFFFF) == SUBTRACT_LONG ? bytes >> 24 & 0x7FFFFFFF : 0;
}

// sub %reg, %rsp and mov %reg, %rsp, as alloca does; and `and $n, %rsp`, which aligns. mov %rbp, %rsp only returns.
static bool moves_stack_freely(uint64_t bytes) {
    enum { ANY_SOURCE = 0xC7FFFB, SUBTRACT = 0xC42948, MOVE = 0xC48948, LEAVE = 0xEC8948, ALIGN = 0xE48148 };
    return (bytes & ANY_SOURCE) == SUBTRACT || ((bytes & ANY_SOURCE) == MOVE && (bytes & 0xFFFFFF) != LEAVE) ||
           (bytes & 0xFFFDFF) == ALIGN;
}

// This looks for patterns and does not decode, so the caller must confirm the result. The row lists the registers that
// were pushed. The first subtraction makes room for the locals, in pages if the compiler probes each.
bool instructions_measure_frame(Memory *memory, CodeRange function, const Row *row, uintptr_t *out_bytes) {
    enum { MAX_FUNCTION_BYTES = 1 << 15, PROBED_BYTES = 4096 };
    if (row->frame_address.operand != 2 * WORD_BYTES || function.end - function.start > MAX_FUNCTION_BYTES)
        return false;
    int64_t lowest = -2 * (int64_t)WORD_BYTES;
    for (uint32_t index = 0; index < row->rule_count; index++) {
        const Rule *rule = &row->rules[index];
        if (rule->kind == RULE_AT_OFFSET && rule->operand < lowest) lowest = rule->operand;
    }
    uint64_t locals = 0, bytes = 0;
    bool has_all = false;
    for (uintptr_t at = function.start; at < function.end; at++) {
        size_t left = function.end - at;
        if (!memory_load(memory, at, left < 8 ? left : 8, &bytes) || moves_stack_freely(bytes)) return false;
        uint64_t reserved = has_all ? 0 : read_reservation(bytes);
        locals += reserved;
        if (reserved != 0 && reserved != PROBED_BYTES) has_all = true;
    }
    *out_bytes = (uint64_t)-lowest - 2 * (uint64_t)WORD_BYTES + locals;
    return true;
}

#endif
