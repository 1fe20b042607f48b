// The classes of communicators. What classes.hpp says holds for these too.
#pragma once

#include "cxx/classes.hpp"

namespace MPI {

class Cartcomm;
class Graphcomm;
class Intercomm;

class Comm_Null {
 public:
  Comm_Null(MPI_Comm comm) : handle_(comm) {}
  operator MPI_Comm() const { return handle_; }

  virtual ~Comm_Null() = default;

 protected:
  MPI_Comm handle_;
};

class Comm : public Comm_Null {
 public:
  using CopyFunction = int(const Comm&, int, void*, void*, void*, bool&);
  using DeleteFunction = int(Comm&, int, void*, void*);

  Comm();
  Comm(const Comm_Null& other);
  Comm(MPI_Comm comm) : Comm_Null(comm) {}
  static Errhandler Create_errhandler(void (*function)(Comm&, int*, ...));
  static int do_create_keyval(MPI_Comm_copy_attr_function* c_copy,
                              MPI_Comm_delete_attr_function* c_delete, CopyFunction* on_copy,
                              DeleteFunction* on_delete, void* state, int& keyval);

  virtual void Send(const void* data, int count, const Datatype& type, int dest, int tag) const {
    MPI_Send(data, count, type, dest, tag, handle_);
  }
  virtual void Recv(void* data, int count, const Datatype& type, int source, int tag,
                    Status& status) const {
    MPI_Recv(data, count, type, source, tag, handle_, &status.fields);
  }
  virtual void Recv(void* data, int count, const Datatype& type, int source, int tag) const {
    MPI_Recv(data, count, type, source, tag, handle_, MPI_STATUS_IGNORE);
  }
  virtual void Bsend(const void* data, int count, const Datatype& type, int dest, int tag) const {
    MPI_Bsend(data, count, type, dest, tag, handle_);
  }
  virtual void Ssend(const void* data, int count, const Datatype& type, int dest, int tag) const {
    MPI_Ssend(data, count, type, dest, tag, handle_);
  }
  virtual void Rsend(const void* data, int count, const Datatype& type, int dest, int tag) const {
    MPI_Rsend(data, count, type, dest, tag, handle_);
  }
  virtual Request Isend(const void* data, int count, const Datatype& type, int dest,
                        int tag) const {
    return output_of<MPI_Request>(MPI_Isend, data, count, type, dest, tag, handle_);
  }
  virtual Request Ibsend(const void* data, int count, const Datatype& type, int dest,
                         int tag) const {
    return output_of<MPI_Request>(MPI_Ibsend, data, count, type, dest, tag, handle_);
  }
  virtual Request Issend(const void* data, int count, const Datatype& type, int dest,
                         int tag) const {
    return output_of<MPI_Request>(MPI_Issend, data, count, type, dest, tag, handle_);
  }
  virtual Request Irsend(const void* data, int count, const Datatype& type, int dest,
                         int tag) const {
    return output_of<MPI_Request>(MPI_Irsend, data, count, type, dest, tag, handle_);
  }
  virtual Request Irecv(void* data, int count, const Datatype& type, int source, int tag) const {
    return output_of<MPI_Request>(MPI_Irecv, data, count, type, source, tag, handle_);
  }
  virtual bool Iprobe(int source, int tag, Status& status) const {
    return flag_with(&status.fields, MPI_Iprobe, source, tag, handle_);
  }
  virtual bool Iprobe(int source, int tag) const {
    return flag_with(MPI_STATUS_IGNORE, MPI_Iprobe, source, tag, handle_);
  }
  virtual void Probe(int source, int tag, Status& status) const {
    MPI_Probe(source, tag, handle_, &status.fields);
  }
  virtual void Probe(int source, int tag) const {
    MPI_Probe(source, tag, handle_, MPI_STATUS_IGNORE);
  }
  virtual Prequest Send_init(const void* data, int count, const Datatype& type, int dest,
                             int tag) const {
    return output_of<MPI_Request>(MPI_Send_init, data, count, type, dest, tag, handle_);
  }
  virtual Prequest Bsend_init(const void* data, int count, const Datatype& type, int dest,
                              int tag) const {
    return output_of<MPI_Request>(MPI_Bsend_init, data, count, type, dest, tag, handle_);
  }
  virtual Prequest Ssend_init(const void* data, int count, const Datatype& type, int dest,
                              int tag) const {
    return output_of<MPI_Request>(MPI_Ssend_init, data, count, type, dest, tag, handle_);
  }
  virtual Prequest Rsend_init(const void* data, int count, const Datatype& type, int dest,
                              int tag) const {
    return output_of<MPI_Request>(MPI_Rsend_init, data, count, type, dest, tag, handle_);
  }
  virtual Prequest Recv_init(void* data, int count, const Datatype& type, int source,
                             int tag) const {
    return output_of<MPI_Request>(MPI_Recv_init, data, count, type, source, tag, handle_);
  }
  virtual void Sendrecv(const void* out, int out_count, const Datatype& out_type, int dest,
                        int out_tag, void* in, int in_count, const Datatype& in_type, int source,
                        int in_tag, Status& status) const {
    MPI_Sendrecv(out, out_count, out_type, dest, out_tag, in, in_count, in_type, source, in_tag,
                 handle_, &status.fields);
  }
  virtual void Sendrecv(const void* out, int out_count, const Datatype& out_type, int dest,
                        int out_tag, void* in, int in_count, const Datatype& in_type, int source,
                        int in_tag) const {
    MPI_Sendrecv(out, out_count, out_type, dest, out_tag, in, in_count, in_type, source, in_tag,
                 handle_, MPI_STATUS_IGNORE);
  }
  virtual void Sendrecv_replace(void* data, int count, const Datatype& type, int dest, int out_tag,
                                int source, int in_tag, Status& status) const {
    MPI_Sendrecv_replace(data, count, type, dest, out_tag, source, in_tag, handle_, &status.fields);
  }
  virtual void Sendrecv_replace(void* data, int count, const Datatype& type, int dest, int out_tag,
                                int source, int in_tag) const {
    MPI_Sendrecv_replace(data, count, type, dest, out_tag, source, in_tag, handle_,
                         MPI_STATUS_IGNORE);
  }
  virtual Group Get_group() const { return output_of<MPI_Group>(MPI_Comm_group, handle_); }
  virtual int Get_size() const { return output_of<int>(MPI_Comm_size, handle_); }
  virtual int Get_rank() const { return output_of<int>(MPI_Comm_rank, handle_); }
  virtual Comm& Clone() const = 0;
  virtual void Free() { MPI_Comm_free(&handle_); }
  virtual bool Is_inter() const { return output_of<int>(MPI_Comm_test_inter, handle_); }
  virtual void Barrier() const { MPI_Barrier(handle_); }
  virtual void Bcast(void* data, int count, const Datatype& type, int root) const {
    MPI_Bcast(data, count, type, root, handle_);
  }
  virtual void Gather(const void* out, int out_count, const Datatype& out_type, void* in,
                      int in_count, const Datatype& in_type, int root) const {
    MPI_Gather(out, out_count, out_type, in, in_count, in_type, root, handle_);
  }
  virtual void Gatherv(const void* out, int out_count, const Datatype& out_type, void* in,
                       const int* in_counts, const int* in_places, const Datatype& in_type,
                       int root) const {
    MPI_Gatherv(out, out_count, out_type, in, in_counts, in_places, in_type, root, handle_);
  }
  virtual void Scatter(const void* out, int out_count, const Datatype& out_type, void* in,
                       int in_count, const Datatype& in_type, int root) const {
    MPI_Scatter(out, out_count, out_type, in, in_count, in_type, root, handle_);
  }
  virtual void Scatterv(const void* out, const int* out_counts, const int* out_places,
                        const Datatype& out_type, void* in, int in_count, const Datatype& in_type,
                        int root) const {
    MPI_Scatterv(out, out_counts, out_places, out_type, in, in_count, in_type, root, handle_);
  }
  virtual void Allgather(const void* out, int out_count, const Datatype& out_type, void* in,
                         int in_count, const Datatype& in_type) const {
    MPI_Allgather(out, out_count, out_type, in, in_count, in_type, handle_);
  }
  virtual void Allgatherv(const void* out, int out_count, const Datatype& out_type, void* in,
                          const int* in_counts, const int* in_places,
                          const Datatype& in_type) const {
    MPI_Allgatherv(out, out_count, out_type, in, in_counts, in_places, in_type, handle_);
  }
  virtual void Alltoall(const void* out, int out_count, const Datatype& out_type, void* in,
                        int in_count, const Datatype& in_type) const {
    MPI_Alltoall(out, out_count, out_type, in, in_count, in_type, handle_);
  }
  virtual void Alltoallv(const void* out, const int* out_counts, const int* out_places,
                         const Datatype& out_type, void* in, const int* in_counts,
                         const int* in_places, const Datatype& in_type) const {
    MPI_Alltoallv(out, out_counts, out_places, out_type, in, in_counts, in_places, in_type,
                  handle_);
  }
  virtual void Alltoallw(const void* out, const int* out_counts, const int* out_places,
                         const Datatype* out_types, void* in, const int* in_counts,
                         const int* in_places, const Datatype* in_types) const {
    const int peers = output_of<int>(Is_inter() ? MPI_Comm_remote_size : MPI_Comm_size, handle_);
    MPI_Alltoallw(out, out_counts, out_places,
                  converted<MPI_Datatype>(out_types, out == MPI_IN_PLACE ? 0 : peers).data(), in,
                  in_counts, in_places, converted<MPI_Datatype>(in_types, peers).data(), handle_);
  }
  virtual void Reduce(const void* out, void* in, int count, const Datatype& type, const Op& op,
                      int root) const {
    MPI_Reduce(out, in, count, type, op, root, handle_);
  }
  virtual void Allreduce(const void* out, void* in, int count, const Datatype& type,
                         const Op& op) const {
    MPI_Allreduce(out, in, count, type, op, handle_);
  }
  virtual void Reduce_scatter(const void* out, void* in, int* counts, const Datatype& type,
                              const Op& op) const {
    MPI_Reduce_scatter(out, in, counts, type, op, handle_);
  }
  virtual void Disconnect() { MPI_Comm_disconnect(&handle_); }
  virtual void Get_name(char* name, int& length) const {
    MPI_Comm_get_name(handle_, name, &length);
  }
  virtual void Set_name(const char* name) { MPI_Comm_set_name(handle_, name); }
  virtual int Get_topology() const { return output_of<int>(MPI_Topo_test, handle_); }
  virtual void Abort(int code) { MPI_Abort(handle_, code); }
  virtual void Set_errhandler(const Errhandler& handler) {
    MPI_Comm_set_errhandler(handle_, handler);
  }
  virtual Errhandler Get_errhandler() const {
    return output_of<MPI_Errhandler>(MPI_Comm_get_errhandler, handle_);
  }
  virtual void Set_attr(int keyval, const void* value) const {
    MPI_Comm_set_attr(handle_, keyval, const_cast<void*>(value));
  }
  virtual bool Get_attr(int keyval, void* value) const {
    return output_of<int>(MPI_Comm_get_attr, handle_, keyval, value);
  }
  virtual void Delete_attr(int keyval) { MPI_Comm_delete_attr(handle_, keyval); }

 protected:
  template <class Function, class... Arguments>
  MPI_Comm made(Function function, const Arguments&... arguments) const {
    return output_of<MPI_Comm>(function, handle_, arguments...);
  }
};

class Intracomm : public Comm {
 public:
  Intracomm(MPI_Comm comm) : Comm(comm) {}

  virtual void Scan(const void* out, void* in, int count, const Datatype& type,
                    const Op& op) const {
    MPI_Scan(out, in, count, type, op, handle_);
  }
  virtual void Exscan(const void* out, void* in, int count, const Datatype& type,
                      const Op& op) const {
    MPI_Exscan(out, in, count, type, op, handle_);
  }
  Intracomm& Clone() const override { return *new Intracomm(made(MPI_Comm_dup)); }
  virtual Intracomm Create(const Group& group) const { return made(MPI_Comm_create, group); }
  virtual Intracomm Split(int color, int key) const { return made(MPI_Comm_split, color, key); }
  virtual Intercomm Create_intercomm(int leader, const Comm& bridge, int remote_leader,
                                     int tag) const;
  virtual Cartcomm Create_cart(int dimensions, const int* sizes, const bool* periods,
                               bool reorder) const;
  virtual Graphcomm Create_graph(int nodes, const int* index, const int* edges, bool reorder) const;
  virtual Intercomm Accept(const char* port, const Info& info, int root) const;
  virtual Intercomm Connect(const char* port, const Info& info, int root) const;
  virtual Intercomm Spawn(const char* command, const char** words, int count, const Info& info,
                          int root) const;
  virtual Intercomm Spawn(const char* command, const char** words, int count, const Info& info,
                          int root, int* codes) const;
  virtual Intercomm Spawn_multiple(int count, const char** commands, const char*** words,
                                   const int* counts, const Info* infos, int root);
  virtual Intercomm Spawn_multiple(int count, const char** commands, const char*** words,
                                   const int* counts, const Info* infos, int root, int* codes);
};

class Cartcomm : public Intracomm {
 public:
  using Intracomm::Intracomm;

  Cartcomm& Clone() const override { return *new Cartcomm(made(MPI_Comm_dup)); }
  virtual int Get_dim() const { return output_of<int>(MPI_Cartdim_get, handle_); }
  virtual void Get_topo(int room, int* sizes, bool* periods, int* coordinates) const {
    std::vector<int> flags(std::max(room, 0));
    MPI_Cart_get(handle_, room, sizes, flags.data(), coordinates);
    std::ranges::copy(flags, periods);
  }
  virtual int Get_cart_rank(const int* coordinates) const {
    return output_of<int>(MPI_Cart_rank, handle_, coordinates);
  }
  virtual void Get_coords(int rank, int room, int* coordinates) const {
    MPI_Cart_coords(handle_, rank, room, coordinates);
  }
  virtual void Shift(int direction, int step, int& source, int& dest) const {
    MPI_Cart_shift(handle_, direction, step, &source, &dest);
  }
  virtual Cartcomm Sub(const bool* remain) const {
    return made(MPI_Cart_sub, converted<int>(remain, Get_dim()).data());
  }
  virtual int Map(int dimensions, const int* sizes, const bool* periods) const {
    return output_of<int>(MPI_Cart_map, handle_, dimensions, sizes,
                          converted<int>(periods, dimensions).data());
  }
};

class Graphcomm : public Intracomm {
 public:
  using Intracomm::Intracomm;

  Graphcomm& Clone() const override { return *new Graphcomm(made(MPI_Comm_dup)); }
  virtual void Get_dims(int* nodes, int* edges) const { MPI_Graphdims_get(handle_, nodes, edges); }
  virtual void Get_topo(int nodes_max, int edges_max, int* index, int* edges) const {
    MPI_Graph_get(handle_, nodes_max, edges_max, index, edges);
  }
  virtual int Get_neighbors_count(int rank) const {
    return output_of<int>(MPI_Graph_neighbors_count, handle_, rank);
  }
  virtual void Get_neighbors(int rank, int room, int* neighbours) const {
    MPI_Graph_neighbors(handle_, rank, room, neighbours);
  }
  virtual int Map(int nodes, const int* index, const int* edges) const {
    return output_of<int>(MPI_Graph_map, handle_, nodes, index, edges);
  }
};

class Intercomm : public Comm {
 public:
  Intercomm(MPI_Comm comm) : Comm(comm) {}

  Intercomm& Clone() const override { return *new Intercomm(made(MPI_Comm_dup)); }
  virtual int Get_remote_size() const { return output_of<int>(MPI_Comm_remote_size, handle_); }
  virtual Group Get_remote_group() const {
    return output_of<MPI_Group>(MPI_Comm_remote_group, handle_);
  }
  virtual Intracomm Merge(bool high) const { return made(MPI_Intercomm_merge, high); }
  virtual Intercomm Create(const Group& group) const { return made(MPI_Comm_create, group); }
  virtual Intercomm Split(int color, int key) const { return made(MPI_Comm_split, color, key); }
};

}  // namespace MPI
