// Writes numbers exactly as printf would, several times faster.
//
// Thread: any. Each function writes backward, so that its text ends at `end`, and returns where the text starts.
#ifndef TYCHO_VM_TEXT_DIGITS_H
#define TYCHO_VM_TEXT_DIGITS_H

#include <stdint.h>

// No function here writes more bytes than this.
enum { DIGITS_CAPACITY = 48 };

char *digits_unsigned(char *end, uint64_t value); // %llu
char *digits_signed(char *end, int64_t value);    // %lld

// These two write the magnitude only. They return NULL for what they leave to printf: extreme exponents and
// precisions, infinities, NaN, and a locale whose decimal point is not '.'.
char *digits_fixed(char *end, double value, int decimals);      // %.Nf
char *digits_general(char *end, double value, int significant); // %.Ng

#endif
