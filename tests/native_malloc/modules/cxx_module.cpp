// Allocates with each form of operator new, and frees with each form of operator delete.
#include "modules.h"

#include <cstdint>
#include <new>

namespace {

constexpr std::align_val_t alignment{64};

// A form is a way to free, in its low bits, and these.
enum : size_t { UNSIZED, SIZED, NOTHROW, WAYS };
bool is_array(size_t form) {
    return form / WAYS % 2 == 1;
}
bool is_aligned(size_t form) {
    return form / WAYS / 2 == 1;
}

template <typename... Extra> void *call_new(size_t form, Extra... extra) {
    return is_array(form) ? operator new[](extra...) : operator new(extra...);
}

// Given a conditional expression here, clang 14 makes both calls.
template <typename... Extra> void call_delete(size_t form, Extra... extra) {
    if (is_array(form)) {
        operator delete[](extra...);
    } else {
        operator delete(extra...);
    }
}

void *allocate(size_t form, size_t bytes) {
    if (form % WAYS == NOTHROW) {
        return is_aligned(form) ? call_new(form, bytes, alignment, std::nothrow) : call_new(form, bytes, std::nothrow);
    }
    return is_aligned(form) ? call_new(form, bytes, alignment) : call_new(form, bytes);
}

template <typename... Extra> void release_with(size_t form, void *block, size_t bytes, Extra... extra) {
    if (form % WAYS == UNSIZED) call_delete(form, block, extra...);
    if (form % WAYS == SIZED) call_delete(form, block, bytes, extra...);
    if (form % WAYS == NOTHROW) call_delete(form, block, extra..., std::nothrow);
}

void release(size_t form, void *block, size_t bytes) {
    is_aligned(form) ? release_with(form, block, bytes, alignment) : release_with(form, block, bytes);
}

bool survives_refusal() {
    volatile size_t too_many = SIZE_MAX / 4;
    try {
        operator delete(operator new(too_many));
    } catch (const std::bad_alloc &) {
        return operator new(too_many, std::nothrow) == nullptr;
    }
    return false;
}

} // namespace

extern "C" const Module module = {4 * WAYS, allocate, release, nullptr, survives_refusal};
