// A set of texts. See text_set.h.
#include "base/text_set.h"

#include "base/grow.h"
#include "base/hash.h"

#include <string.h>

// Returns the key that the text has in `numbers`, or would get.
static uintptr_t find_key(const TextSet *set, const char *bytes, size_t length) {
    uint64_t hash = hash_fnv(HASH_MULTIPLIER, bytes, length);
    // Odd keys are never 0.
    for (uintptr_t key = hash | 1;; key += 2) {
        const uint32_t *number = address_map_find(&set->numbers, key);
        if (number == NULL) return key;
        const StoredText *text = &set->texts[*number];
        if (text->length == length && memcmp(text->bytes, bytes, length) == 0) return key;
    }
}

uint32_t text_set_find(const TextSet *set, const char *bytes, size_t length) {
    const uint32_t *number = address_map_find(&set->numbers, find_key(set, bytes, length));
    return number != NULL ? *number : NO_TEXT;
}

uint32_t text_set_add(TextSet *set, const char *bytes, size_t length) {
    uint32_t number = text_set_find(set, bytes, length);
    if (number != NO_TEXT) return number;

    StoredText *texts = grow_array(set->texts, set->count, &set->capacity, sizeof *texts);
    if (texts == NULL) return NO_TEXT;
    set->texts = texts;
    char *copy = malloc(length + 1);
    if (copy == NULL || !address_map_put(&set->numbers, find_key(set, bytes, length), set->count)) {
        free(copy);
        return NO_TEXT;
    }
    memcpy(copy, bytes, length);
    copy[length] = '\0';
    texts[set->count] = (StoredText){copy, length};
    return set->count++;
}

void text_set_clear(TextSet *set) {
    for (uint32_t number = 0; number < set->count; number++) free(set->texts[number].bytes);
    free(set->texts);
    address_map_clear(&set->numbers);
    *set = (TextSet){0};
}
