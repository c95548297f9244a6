// Remembers which chunks were files, and the working folder in which each was loaded. A profile that starts later needs
// that to find the file.
#ifndef TYCHO_VM_API_CHUNK_ORIGIN_H
#define TYCHO_VM_API_CHUNK_ORIGIN_H

#include "vm/object/function.h"
#include "vm/object/state.h"

// A prototype's `header.extra` says where its chunk came from. From ORIGIN_FIRST_FOLDER on, it indexes `folders`.
enum { ORIGIN_NOT_A_FILE, ORIGIN_FILE, ORIGIN_FIRST_FOLDER, MAX_FOLDERS = UINT8_MAX + 1 - ORIGIN_FIRST_FOLDER };

// lua_load, for luaL_loadfilex: notes that the chunk is the file that `chunk_name` names after its '@'.
int chunk_origin_load_file(lua_State *L, lua_Reader reader, void *data, const char *chunk_name, const char *mode);

// Returns the origin of the chunk that has just been loaded. Never collects or raises.
uint8_t chunk_origin_find(ChunkOrigins *origins, const Prototype *main);

void chunk_origins_release(ChunkOrigins *origins);

#endif
