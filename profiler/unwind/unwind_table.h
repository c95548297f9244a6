// Reads .eh_frame through its index, .eh_frame_hdr. For each instruction the table has a row, which says where the
// caller's registers are. The format is DWARF's call frame information, as the Linux Standard Base amends it.
//
// Thread: any, also in a signal handler.
// Invariant: whatever bytes a table holds, reading it takes bounded time and stack.
#ifndef TYCHO_PROFILER_UNWIND_UNWIND_TABLE_H
#define TYCHO_PROFILER_UNWIND_UNWIND_TABLE_H

#include "base/code.h"
#include "profiler/unwind/memory.h"

typedef struct UnwindTable {
    Memory *memory;
    uintptr_t index; // the address of .eh_frame_hdr
} UnwindTable;

// The frame's address, DWARF's CFA, is the caller's stack pointer before its call.
typedef enum ONE_BYTE_ENUM {
    RULE_NONE,
    RULE_UNDEFINED,
    RULE_SAME,
    RULE_AT_OFFSET,     // saved at `operand` from the frame's address
    RULE_IS_OFFSET,     // that address is the value
    RULE_REGISTER,      // `operand` more than the register `source`
    RULE_AT_EXPRESSION, // saved at the result of the expression that is `operand` bytes from the table's index
    RULE_IS_EXPRESSION, // that result is the value
} RuleKind;

typedef struct Rule {
    RuleKind kind;
    uint8_t target;
    uint8_t source;
    int32_t operand;
} Rule;

// It holds no address, so it is right wherever its library is loaded.
typedef struct Row {
    Rule frame_address;
    uint8_t rule_count;
    uint8_t return_register;
    bool is_outermost;
    bool is_signal_frame; // its caller was interrupted, and made no call
    bool ends_call;       // for the walk's use: a call instruction ends with this byte
    _Alignas(uint64_t) Rule rules[REGISTER_COUNT];
} Row;

typedef struct CodeRange {
    uintptr_t start;
    uintptr_t end;
} CodeRange;

// These return false if the table does not cover `address`, or is damaged.
bool unwind_table_find_function(UnwindTable table, uintptr_t address, CodeRange *out);
bool unwind_table_find_row(UnwindTable table, uintptr_t address, Row *out);

// Turns a frame's registers into its caller's. Returns false, having changed nothing, if the caller's instruction or
// stack pointer cannot be found.
bool unwind_table_step(UnwindTable table, const Row *row, Registers *registers);

#endif
