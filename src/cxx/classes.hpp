// The MPI:: classes of MPI 2, as programs that were built with Open MPI 4.1 expect to find them.
//
// A program brings its own copy of every member that Open MPI's header defines. It takes from this
// library the few others, the predefined objects, and through those the virtual functions. So each
// class has one handle for data, and its virtual functions have the order of that ABI.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <vector>

namespace shoal::cxx {

// The output that is the last argument of a C function. As in MPI 2, only a handler hears of
// errors.
template <class Output, class Function, class... Arguments>
Output output_of(Function function, const Arguments&... arguments) {
  Output output{};
  function(arguments..., &output);
  return output;
}

template <class To, class From>
std::vector<To> converted(const From* values, int count) {
  return values ? std::vector<To>(values, values + std::max(count, 0)) : std::vector<To>();
}

}  // namespace shoal::cxx

namespace MPI {

using shoal::cxx::converted;
using shoal::cxx::output_of;

class Comm;

class Datatype {
 public:
  using CopyFunction = int(const Datatype&, int, void*, const void*, void*, bool&);
  using DeleteFunction = int(Datatype&, int, void*, void*);

  Datatype(MPI_Datatype type) : handle_(type) {}
  operator MPI_Datatype() const { return handle_; }
  static int do_create_keyval(MPI_Type_copy_attr_function* c_copy,
                              MPI_Type_delete_attr_function* c_delete, CopyFunction* on_copy,
                              DeleteFunction* on_delete, void* state, int& keyval);

  virtual ~Datatype() = default;
  virtual Datatype Create_contiguous(int count) const {
    return derived(MPI_Type_contiguous, count);
  }
  virtual Datatype Create_vector(int count, int length, int stride) const {
    return derived(MPI_Type_vector, count, length, stride);
  }
  virtual Datatype Create_indexed(int count, const int* lengths, const int* places) const {
    return derived(MPI_Type_indexed, count, lengths, places);
  }
  virtual Datatype Create_hindexed(int count, const int* lengths, const MPI_Aint* places) const {
    return derived(MPI_Type_create_hindexed, count, lengths, places);
  }
  virtual Datatype Create_hvector(int count, int length, MPI_Aint stride) const {
    return derived(MPI_Type_create_hvector, count, length, stride);
  }
  virtual Datatype Create_indexed_block(int count, int length, const int* places) const {
    return derived(MPI_Type_create_indexed_block, count, length, places);
  }
  virtual Datatype Create_resized(MPI_Aint lower_bound, MPI_Aint extent) const {
    return output_of<MPI_Datatype>(MPI_Type_create_resized, handle_, lower_bound, extent);
  }
  virtual int Get_size() const { return output_of<int>(MPI_Type_size, handle_); }
  virtual void Get_extent(MPI_Aint& lower_bound, MPI_Aint& extent) const {
    MPI_Type_get_extent(handle_, &lower_bound, &extent);
  }
  virtual void Get_true_extent(MPI_Aint& lower_bound, MPI_Aint& extent) const {
    MPI_Type_get_true_extent(handle_, &lower_bound, &extent);
  }
  virtual void Commit() { MPI_Type_commit(&handle_); }
  virtual void Free();
  virtual void Pack(const void* in, int count, void* out, int bytes, int& position,
                    const Comm& comm) const;
  virtual void Unpack(const void* in, int bytes, void* out, int count, int& position,
                      const Comm& comm) const;
  virtual int Pack_size(int count, const Comm& comm) const;
  virtual void Pack_external(const char* format, const void* in, int count, void* out,
                             MPI_Aint bytes, MPI_Aint& position) const {
    MPI_Pack_external(format, in, count, handle_, out, bytes, &position);
  }
  virtual MPI_Aint Pack_external_size(const char* format, int count) const {
    return output_of<MPI_Aint>(MPI_Pack_external_size, format, count, handle_);
  }
  virtual void Unpack_external(const char* format, const void* in, MPI_Aint bytes,
                               MPI_Aint& position, void* out, int count) const {
    MPI_Unpack_external(format, in, bytes, &position, out, count, handle_);
  }
  virtual Datatype Create_subarray(int dimensions, const int* sizes, const int* subsizes,
                                   const int* starts, int order) const {
    return derived(MPI_Type_create_subarray, dimensions, sizes, subsizes, starts, order);
  }
  virtual Datatype Create_darray(int size, int rank, int dimensions, const int* sizes,
                                 const int* distributions, const int* arguments, const int* grid,
                                 int order) const {
    return derived(MPI_Type_create_darray, size, rank, dimensions, sizes, distributions, arguments,
                   grid, order);
  }
  virtual Datatype Dup() const { return derived(MPI_Type_dup); }
  virtual void Delete_attr(int keyval) { MPI_Type_delete_attr(handle_, keyval); }
  virtual bool Get_attr(int keyval, void* value) const {
    return output_of<int>(MPI_Type_get_attr, handle_, keyval, value);
  }
  virtual void Get_contents(int integers_max, int addresses_max, int types_max, int* integers,
                            MPI_Aint* addresses, Datatype* types) const {
    std::vector<MPI_Datatype> handles = converted<MPI_Datatype>(types, types_max);
    MPI_Type_get_contents(handle_, integers_max, addresses_max, types_max, integers, addresses,
                          handles.data());
    for (MPI_Datatype each : handles) (types++)->handle_ = each;
  }
  virtual void Get_envelope(int& integers, int& addresses, int& types, int& combiner) const {
    MPI_Type_get_envelope(handle_, &integers, &addresses, &types, &combiner);
  }
  virtual void Get_name(char* name, int& length) const {
    MPI_Type_get_name(handle_, name, &length);
  }
  virtual void Set_attr(int keyval, const void* value) {
    MPI_Type_set_attr(handle_, keyval, const_cast<void*>(value));
  }
  virtual void Set_name(const char* name) { MPI_Type_set_name(handle_, name); }

 private:
  template <class Function, class... Arguments>
  Datatype derived(Function function, Arguments... arguments) const {
    return output_of<MPI_Datatype>(function, arguments..., handle_);
  }

  MPI_Datatype handle_;
};

class Op {
 public:
  using Function = void(const void*, void*, int, const Datatype&);

  Op(MPI_Op op) : handle_(op) {}
  operator MPI_Op() const { return handle_; }

  virtual ~Op() = default;
  virtual void Init(Function* function, bool commutative);
  virtual void Free() { MPI_Op_free(&handle_); }
  virtual void Reduce_local(const void* in, void* inout, int count, const Datatype& type) const {
    MPI_Reduce_local(in, inout, count, type, handle_);
  }
  virtual bool Is_commutative() const { return output_of<int>(MPI_Op_commutative, handle_); }

 private:
  MPI_Op handle_;
};

class Status {
 public:
  explicit Status(const MPI_Status& status) : fields(status) {}

  virtual ~Status() = default;
  virtual int Get_count(const Datatype& type) const {
    return output_of<int>(MPI_Get_count, &fields, type);
  }
  virtual bool Is_cancelled() const { return output_of<int>(MPI_Test_cancelled, &fields); }
  virtual int Get_elements(const Datatype& type) const {
    return output_of<int>(MPI_Get_elements, &fields, type);
  }
  virtual int Get_source() const { return fields.MPI_SOURCE; }
  virtual void Set_source(int source) { fields.MPI_SOURCE = source; }
  virtual int Get_tag() const { return fields.MPI_TAG; }
  virtual void Set_tag(int tag) { fields.MPI_TAG = tag; }
  virtual int Get_error() const { return fields.MPI_ERROR; }
  virtual void Set_error(int error) { fields.MPI_ERROR = error; }
  virtual void Set_elements(const Datatype& type, int count) {
    MPI_Status_set_elements(&fields, type, count);
  }
  virtual void Set_cancelled(bool cancelled) { MPI_Status_set_cancelled(&fields, cancelled); }

  MPI_Status fields;
};

// For a C function whose last arguments are a flag and a status.
template <class Function, class... Arguments>
bool flag_with(MPI_Status* status, Function function, Arguments... arguments) {
  int flag = 0;
  function(arguments..., &flag, status);
  return flag != 0;
}

class Request {
 public:
  Request(MPI_Request request) : handle_(request) {}

  virtual ~Request() = default;
  virtual void Wait(Status& status) { MPI_Wait(&handle_, &status.fields); }
  virtual void Wait() { MPI_Wait(&handle_, MPI_STATUS_IGNORE); }
  virtual bool Test(Status& status) { return flag_with(&status.fields, MPI_Test, &handle_); }
  virtual bool Test() { return flag_with(MPI_STATUS_IGNORE, MPI_Test, &handle_); }
  virtual void Free() { MPI_Request_free(&handle_); }
  virtual void Cancel() const { MPI_Cancel(const_cast<MPI_Request*>(&handle_)); }
  virtual bool Get_status(Status& status) const {
    return flag_with(&status.fields, MPI_Request_get_status, handle_);
  }
  virtual bool Get_status() const {
    return flag_with(MPI_STATUS_IGNORE, MPI_Request_get_status, handle_);
  }

 protected:
  MPI_Request handle_;
};

class Prequest : public Request {
 public:
  using Request::Request;

  virtual void Start() { MPI_Start(&handle_); }
};

class Group {
 public:
  Group(MPI_Group group) : handle_(group) {}
  operator MPI_Group() const { return handle_; }

  virtual ~Group() = default;
  virtual int Get_size() const { return output_of<int>(MPI_Group_size, handle_); }
  virtual int Get_rank() const { return output_of<int>(MPI_Group_rank, handle_); }
  virtual Group Incl(int count, const int* ranks) const {
    return output_of<MPI_Group>(MPI_Group_incl, handle_, count, ranks);
  }
  virtual Group Excl(int count, const int* ranks) const {
    return output_of<MPI_Group>(MPI_Group_excl, handle_, count, ranks);
  }
  virtual Group Range_incl(int count, const int (*ranges)[3]) const {
    return output_of<MPI_Group>(MPI_Group_range_incl, handle_, count,
                                const_cast<int(*)[3]>(ranges));
  }
  virtual Group Range_excl(int count, const int (*ranges)[3]) const {
    return output_of<MPI_Group>(MPI_Group_range_excl, handle_, count,
                                const_cast<int(*)[3]>(ranges));
  }
  virtual void Free() { MPI_Group_free(&handle_); }

 private:
  MPI_Group handle_;
};

class Errhandler {
 public:
  Errhandler(MPI_Errhandler handler) : handle_(handler) {}
  operator MPI_Errhandler() const { return handle_; }

  virtual ~Errhandler() = default;
  virtual void Free() { MPI_Errhandler_free(&handle_); }

 private:
  MPI_Errhandler handle_;
};

class Info {
 public:
  Info(MPI_Info info) : handle_(info) {}
  operator MPI_Info() const { return handle_; }

  virtual ~Info() = default;
  virtual void Delete(const char* key) { MPI_Info_delete(handle_, key); }
  virtual Info Dup() const { return output_of<MPI_Info>(MPI_Info_dup, handle_); }
  virtual void Free() { MPI_Info_free(&handle_); }
  virtual bool Get(const char* key, int room, char* value) const {
    return output_of<int>(MPI_Info_get, handle_, key, room, value);
  }
  virtual int Get_nkeys() const { return output_of<int>(MPI_Info_get_nkeys, handle_); }
  virtual void Get_nthkey(int number, char* key) const {
    MPI_Info_get_nthkey(handle_, number, key);
  }
  virtual bool Get_valuelen(const char* key, int& length) const {
    return output_of<int>(MPI_Info_get_valuelen, handle_, key, &length);
  }
  virtual void Set(const char* key, const char* value) { MPI_Info_set(handle_, key, value); }

 private:
  MPI_Info handle_;
};

class Win {
 public:
  using CopyFunction = int(const Win&, int, void*, void*, void*, bool&);
  using DeleteFunction = int(Win&, int, void*, void*);

  Win(MPI_Win win) : handle_(win) {}
  static Errhandler Create_errhandler(void (*function)(Win&, int*, ...));
  static int do_create_keyval(MPI_Win_copy_attr_function* c_copy,
                              MPI_Win_delete_attr_function* c_delete, CopyFunction* on_copy,
                              DeleteFunction* on_delete, void* state, int& keyval);

  virtual ~Win() = default;
  virtual void Set_errhandler(const Errhandler& handler) const {
    MPI_Win_set_errhandler(handle_, handler);
  }
  virtual Errhandler Get_errhandler() const {
    return output_of<MPI_Errhandler>(MPI_Win_get_errhandler, handle_);
  }
  virtual void Accumulate(const void* origin, int count, const Datatype& type, int target,
                          MPI_Aint place, int target_count, const Datatype& target_type,
                          const Op& op) const {
    MPI_Accumulate(origin, count, type, target, place, target_count, target_type, op, handle_);
  }
  virtual void Complete() const { MPI_Win_complete(handle_); }
  virtual void Fence(int assertions) const { MPI_Win_fence(assertions, handle_); }
  virtual void Free();
  virtual void Get(const void* origin, int count, const Datatype& type, int target, MPI_Aint place,
                   int target_count, const Datatype& target_type) const {
    MPI_Get(const_cast<void*>(origin), count, type, target, place, target_count, target_type,
            handle_);
  }
  virtual Group Get_group() const { return output_of<MPI_Group>(MPI_Win_get_group, handle_); }
  virtual void Lock(int type, int rank, int assertions) const {
    MPI_Win_lock(type, rank, assertions, handle_);
  }
  virtual void Post(const Group& group, int assertions) const {
    MPI_Win_post(group, assertions, handle_);
  }
  virtual void Put(const void* origin, int count, const Datatype& type, int target, MPI_Aint place,
                   int target_count, const Datatype& target_type) const {
    MPI_Put(origin, count, type, target, place, target_count, target_type, handle_);
  }
  virtual void Start(const Group& group, int assertions) const {
    MPI_Win_start(group, assertions, handle_);
  }
  virtual bool Test() const { return output_of<int>(MPI_Win_test, handle_); }
  virtual void Unlock(int rank) const { MPI_Win_unlock(rank, handle_); }
  virtual void Wait() const { MPI_Win_wait(handle_); }
  virtual void Call_errhandler(int code) const { MPI_Win_call_errhandler(handle_, code); }
  virtual void Delete_attr(int keyval) { MPI_Win_delete_attr(handle_, keyval); }
  virtual void Get_name(char* name, int& length) const { MPI_Win_get_name(handle_, name, &length); }
  virtual void Set_attr(int keyval, const void* value) {
    MPI_Win_set_attr(handle_, keyval, const_cast<void*>(value));
  }
  virtual void Set_name(const char* name) { MPI_Win_set_name(handle_, name); }

 private:
  MPI_Win handle_;
};

class File {
 public:
  File(MPI_File file) : handle_(file) {}
  static Errhandler Create_errhandler(void (*function)(File&, int*, ...));
  void Close();

  virtual ~File() = default;

 private:
  MPI_File handle_;
};

}  // namespace MPI
