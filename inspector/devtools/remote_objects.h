// Lua values as the console shows them, and the ids by which a client keeps them alive and comes back for more.
//
// Thread: the VM thread, inside a method's `with_vm`. A function that takes a Call writes to its result, and can raise.
// Invariants:
//   - Looking at a value calls no metamethod, so it cannot change the program.
//   - A client holds at most MAX_HELD_OBJECTS; each one more lets go of the oldest.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_REMOTE_OBJECTS_H
#define TYCHO_INSPECTOR_DEVTOOLS_REMOTE_OBJECTS_H

#include "inspector/devtools/protocol.h"

#define NO_SUCH_OBJECT "Could not find object with given id"

// Writes the value at `index`, which is positive, as a RemoteObject. Anything with parts gets an id in `group`.
void remote_objects_write(Call *call, int index, const char *group);

// Likewise, but a number or a string that a client could not send back unchanged gets an id too.
void remote_objects_write_exactly(Call *call, int index);

// Likewise, but a table is written out whole as JSON, and gets no id.
void remote_objects_write_copy(Call *call, int index);

// Writes the members of Runtime.getProperties' result: a table's entries, a function's upvalues, a metatable.
void remote_objects_write_properties(Call *call, int index, const char *group);

// Writes one item of that result, and takes its value off the top of the stack.
void remote_objects_write_property(Call *call, const char *name, size_t name_length, const char *group);

// Sets the entry or the upvalue that is shown as `name` to the top value, or fails the call.
void remote_objects_set_property(Call *call, int index, const char *name);

// Pushes the value of the request's CallArgument called `name`, or fails the call.
void remote_objects_push_argument(Call *call, const char *name);

// Replaces the top `count` values with one that shows them all.
void remote_objects_pack(lua_State *L, int count);

// Pushes the group and then the value with this id, and returns the group; or returns NULL.
const char *remote_objects_push(Call *call, const char *id);

void remote_objects_release(Call *call, const char *id);
void remote_objects_release_group(Call *call, const char *group, int64_t first_id);

// Returns false if there is no room on the stack. It neither raises nor runs Lua code.
bool remote_objects_release_all(Client *client, lua_State *L);

#endif
