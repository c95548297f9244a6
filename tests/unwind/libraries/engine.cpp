// C++ code to find on stacks.
#include <stdexcept>

using Callback = void();

static volatile int calls;

namespace engine {
namespace {

template <typename Part> struct World {
    __attribute__((always_inline)) void visit(Callback *callback) {
        callback();
        calls = calls + 1;
    }

    __attribute__((noinline)) void step(Callback *callback, int unused) {
        auto each = [&]() __attribute__((always_inline)) {
            visit(callback);
        };
        each();
        calls = calls + unused;
    }
};

} // namespace

struct Guard {
    ~Guard() { calls = calls + 1; }
};

__attribute__((noinline)) void fail(int depth) {
    Guard guard;
    if (depth == 0) throw std::runtime_error("thrown");
    fail(depth - 1);
}

} // namespace engine

extern "C" void engine_call(Callback *callback) {
    engine::World<int>().step(callback, 1);
    calls = calls + 1;
}

extern "C" void engine_throw(int depth) {
    try {
        engine::fail(depth);
    } catch (const std::exception &) {
        calls = calls + 1;
    }
}
