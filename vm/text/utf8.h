// UTF-8, with the sequences of up to six bytes that Lua allows.
#ifndef TYCHO_VM_TEXT_UTF8_H
#define TYCHO_VM_TEXT_UTF8_H

#include <stddef.h>
#include <stdint.h>

// Writes `code_point`, which is below 2^31, and returns the number of bytes.
enum { MAX_UTF8_BYTES = 6 };
size_t utf8_encode(char out[MAX_UTF8_BYTES], uint32_t code_point);

#endif
