// Leaving C frames with a C++ exception, so that a C++ host's destructors run on the way.
#include "vm/execute/throw.h"

// It is not a std::exception, so a host that catches those does not swallow a Lua error or a yield.
struct JumpTarget {
    int status;
};

int throw_guard(JumpTarget **target, GuardedFunction function, struct lua_State *L, void *context) {
    JumpTarget here{0};
    *target = &here;
    try {
        function(L, context);
    } catch (JumpTarget *thrown) {
        // One from another state is on its way to a guard further out.
        if (thrown != &here) throw;
    } catch (...) {
        here.status = THROW_FOREIGN;
    }
    *target = nullptr;
    return here.status;
}

void throw_to(JumpTarget *target, int status) {
    target->status = status;
    throw target;
}
