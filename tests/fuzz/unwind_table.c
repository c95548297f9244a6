// The input is memory that starts with an .eh_frame_hdr, and is also the code and the stack that the table describes.
#include "profiler/unwind/unwind_table.h"
#include "profiler/unwind/instructions.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { BASE = 0x10000, FIRST_PAIR = 12, MAX_FUNCTIONS = 4, MAX_STEPS = 4 };

static void walk(UnwindTable table, uintptr_t address, size_t size) {
    Registers registers = {.instruction_pointer = address, .known = ~(uint32_t)address};
    for (size_t index = 0; index < REGISTER_COUNT; index++) registers.values[index] = BASE + index * 8 % size;
    for (int step = 0; step < MAX_STEPS; step++) {
        address = registers.instruction_pointer;
        instructions_follow_call(table.memory, address);
        instructions_are_frameless(table.memory, address);
        instructions_find_callee(table.memory, address);
        Row row;
        CodeRange function;
        if (!unwind_table_find_row(table, address, &row)) return;
        if (!unwind_table_find_function(table, address, &function)) abort();
        if (address < function.start || address >= function.end || row.rule_count > REGISTER_COUNT) abort();
        uintptr_t frame_bytes = 0;
        instructions_measure_frame(table.memory, function, &row, &frame_bytes);
        if (!unwind_table_step(table, &row, &registers)) return;
        if ((registers.known >> REGISTER_STACK & 1) == 0) abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Memory memory = memory_of_image(BASE, data, size);
    Cursor pairs = {&memory, BASE + FIRST_PAIR, BASE + size, false};
    for (int count = 0; count < MAX_FUNCTIONS && cursor_has_more(&pairs); count++) {
        uintptr_t start = BASE + cursor_read_signed(&pairs, 4);
        cursor_skip(&pairs, 4);
        for (uintptr_t offset = 0; offset < 64; offset = 3 * offset + 1) {
            walk((UnwindTable){&memory, BASE}, start + offset, size);
        }
    }
    return 0;
}
