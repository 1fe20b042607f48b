// Attributes of communicators, datatypes and windows, with the program's callbacks.
#pragma once

#include "binding/handles.hpp"
#include "mpi/attr/attributes.hpp"

namespace shoal::binding {

template <class T>
using CopyFunction = int(Handle<T>, int, void*, void*, void*, int*);
template <class T>
using DeleteFunction = int(Handle<T>, int, void*, void*);

inline mpi::Attributes& attributes() { return *instance().attributes; }

// For Comm, Datatype and Win.
template <class T>
int create_keyval(CopyFunction<T>* on_copy, DeleteFunction<T>* on_delete, void* state);

// All leave `value` alone if there is none.
bool get_attribute(const Comm& comm, int keyval, void*& value);
bool get_attribute(const Datatype& type, int keyval, void*& value);
bool get_attribute(Win& win, int keyval, void*& value);

}  // namespace shoal::binding
