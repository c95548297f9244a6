// Leaving C frames with longjmp.
#include "vm/execute/throw.h"

#include "base/c_library.h"

#include <setjmp.h>

struct JumpTarget {
    jmp_buf buffer;
};

int throw_guard(JumpTarget **target, GuardedFunction function, struct lua_State *L, void *context) {
    JumpTarget here;
    *target = &here;
    int status = SET_JUMP(here.buffer);
    if (status == 0) function(L, context);
    *target = 0;
    return status;
}

void throw_to(JumpTarget *target, int status) {
    LONG_JUMP(target->buffer, status);
}
