// Numbers the different C functions that have one name, in the order that the process meets them. So "update #2" is
// the same function in every state, and their profiles can be added up.
//
// Thread: any. It takes no lock.
#ifndef TYCHO_PROFILER_STACKS_NAMESAKE_NUMBERS_H
#define TYCHO_PROFILER_STACKS_NAMESAKE_NUMBERS_H

#include <stdint.h>

// From 1. Once thousands have the name, or tens of thousands have any, new ones get large numbers that look random.
uint32_t namesake_number(uint64_t name_hash, uint64_t identity);

#endif
