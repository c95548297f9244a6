// What the tests' libraries offer, and what they expect of the program that loads them.
#ifndef TYCHO_TESTS_NATIVE_MALLOC_MODULES_H
#define TYCHO_TESTS_NATIVE_MALLOC_MODULES_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Each library exports one of these as `module`. A form is one way to allocate, and the way to free that goes with it.
typedef struct Module {
    size_t form_count;
    void *(*allocate)(size_t form, size_t bytes);
    void (*release)(size_t form, void *block, size_t bytes);
    void *(*resize)(void *block, size_t bytes); // in C
    bool (*survives_refusal)(void);             // of far too many bytes, by the rules of its language
} Module;

enum { PLAIN_FORM, OPENING_BYTES = 70001 };

// If the program defines this, the C library calls it from a constructor.
__attribute__((weak)) void host_register(const Module *module);

#ifdef __cplusplus
}
#endif

#endif
