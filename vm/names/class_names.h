// Works out what a program calls a class, from the ways in which class and binding libraries record that.
//
// Thread: the VM thread. These only read, and do bounded work. `index` may be NULL.
#ifndef TYCHO_VM_NAMES_CLASS_NAMES_H
#define TYCHO_VM_NAMES_CLASS_NAMES_H

#include "vm/names/name_index.h"

// All three return NULL bytes if there is no name. The text is valid until the VM next runs, and may not end in a zero.

// What the objects with this metatable are called, if the host or the table says, or its methods' names do.
Text class_names_find(const Vm *vm, const NameIndex *index, const Table *metatable);

// Only a name that this very table is sure to mean as its own.
Text class_names_find_declared(const Vm *vm, const NameIndex *index, const Table *table);

// The name of a userdata itself, or else of a table's or a userdata's class.
Text class_names_find_of_object(const Vm *vm, const NameIndex *index, const Value *object);

// C++ bindings keep a second class for constant objects, which has the same methods.
Text class_names_drop_const(Text name);

#endif
