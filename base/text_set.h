// Numbers texts from 0 in order of arrival, and keeps one copy of each.
//
// Thread: one at a time. A copy never moves or changes, so any thread may read one that it was given.
#ifndef TYCHO_BASE_TEXT_SET_H
#define TYCHO_BASE_TEXT_SET_H

#include "base/address_map.h"

#define NO_TEXT UINT32_MAX

typedef struct StoredText {
    char *bytes; // with a zero after the last
    size_t length;
} StoredText;

// An empty one is all zeros.
typedef struct TextSet {
    StoredText *texts;
    uint32_t count;
    uint32_t capacity;
    AddressMap numbers; // by hash; a text whose hash is taken has the next free one
} TextSet;

// Returns the text's number, or NO_TEXT.
uint32_t text_set_find(const TextSet *set, const char *bytes, size_t length);

// Returns the text's number, or NO_TEXT if it is new and there is no memory.
uint32_t text_set_add(TextSet *set, const char *bytes, size_t length);

void text_set_clear(TextSet *set);

#endif
