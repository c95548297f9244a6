// The compiler extensions that the VM relies on, under one set of names.
#ifndef TYCHO_BASE_PORTABLE_H
#define TYCHO_BASE_PORTABLE_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define COLD __attribute__((cold))
#define NO_RETURN __attribute__((noreturn))
#define ONE_BYTE_ENUM __attribute__((packed))
#define UNREACHABLE() (assert(!"unreachable"), __builtin_unreachable())

#if defined(__SANITIZE_ADDRESS__)
#define HAS_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HAS_ADDRESS_SANITIZER 1
#endif
#endif

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || UINTPTR_MAX != UINT64_MAX
#error "Tycho needs a 64-bit little-endian target: frame links and instructions are packed into machine words"
#endif

#endif
