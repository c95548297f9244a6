// Leaving C frames with longjmp. The forms with an underscore skip the signal mask, and so a system call.
#include "vm/execute/throw.h"

#include <setjmp.h>

struct JumpTarget {
    jmp_buf buffer;
};

int throw_guard(JumpTarget **target, GuardedFunction function, struct lua_State *L, void *context) {
    JumpTarget here;
    *target = &here;
    int status = _setjmp(here.buffer);
    if (status == 0) function(L, context);
    *target = 0;
    return status;
}

void throw_to(JumpTarget *target, int status) {
    _longjmp(target->buffer, status);
}
