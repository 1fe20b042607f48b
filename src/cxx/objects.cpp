// The predefined objects, and the members that need other classes or that no program brings.
#include "cxx/communicators.hpp"

namespace MPI {

Datatype CHAR(MPI_CHAR), SHORT(MPI_SHORT), INT(MPI_INT), LONG(MPI_LONG),
    SIGNED_CHAR(MPI_SIGNED_CHAR), UNSIGNED_CHAR(MPI_UNSIGNED_CHAR),
    UNSIGNED_SHORT(MPI_UNSIGNED_SHORT), UNSIGNED(MPI_UNSIGNED), UNSIGNED_LONG(MPI_UNSIGNED_LONG),
    FLOAT(MPI_FLOAT), DOUBLE(MPI_DOUBLE), LONG_DOUBLE(MPI_LONG_DOUBLE), BYTE(MPI_BYTE),
    PACKED(MPI_PACKED), WCHAR(MPI_WCHAR), FLOAT_INT(MPI_FLOAT_INT), DOUBLE_INT(MPI_DOUBLE_INT),
    LONG_INT(MPI_LONG_INT), TWOINT(MPI_2INT), SHORT_INT(MPI_SHORT_INT),
    LONG_DOUBLE_INT(MPI_LONG_DOUBLE_INT), INTEGER(MPI_INTEGER), REAL(MPI_REAL),
    DOUBLE_PRECISION(MPI_DOUBLE_PRECISION), F_COMPLEX(MPI_COMPLEX),
    F_DOUBLE_COMPLEX(MPI_DOUBLE_COMPLEX), LOGICAL(MPI_LOGICAL), CHARACTER(MPI_CHARACTER),
    TWOREAL(MPI_2REAL), TWODOUBLE_PRECISION(MPI_2DOUBLE_PRECISION), TWOINTEGER(MPI_2INTEGER),
    INTEGER1(MPI_INTEGER1), INTEGER2(MPI_INTEGER2), INTEGER4(MPI_INTEGER4), REAL2(MPI_REAL2),
    REAL4(MPI_REAL4), REAL8(MPI_REAL8), LONG_LONG(MPI_LONG_LONG), LONG_LONG_INT(MPI_LONG_LONG_INT),
    UNSIGNED_LONG_LONG(MPI_UNSIGNED_LONG_LONG), BOOL(MPI_CXX_BOOL), COMPLEX(MPI_CXX_FLOAT_COMPLEX),
    DOUBLE_COMPLEX(MPI_CXX_DOUBLE_COMPLEX), LONG_DOUBLE_COMPLEX(MPI_CXX_LONG_DOUBLE_COMPLEX),
    LB(MPI_LB), UB(MPI_UB), DATATYPE_NULL(MPI_DATATYPE_NULL);
Op MAX(MPI_MAX), MIN(MPI_MIN), SUM(MPI_SUM), PROD(MPI_PROD), MAXLOC(MPI_MAXLOC), MINLOC(MPI_MINLOC),
    BAND(MPI_BAND), BOR(MPI_BOR), BXOR(MPI_BXOR), LAND(MPI_LAND), LOR(MPI_LOR), LXOR(MPI_LXOR),
    REPLACE(MPI_REPLACE), OP_NULL(MPI_OP_NULL);
Errhandler ERRORS_ARE_FATAL(MPI_ERRORS_ARE_FATAL), ERRORS_RETURN(MPI_ERRORS_RETURN),
    ERRHANDLER_NULL(MPI_ERRHANDLER_NULL);
Intracomm COMM_WORLD(MPI_COMM_WORLD), COMM_SELF(MPI_COMM_SELF);
Comm_Null COMM_NULL(MPI_COMM_NULL);
Group GROUP_NULL(MPI_GROUP_NULL), GROUP_EMPTY(MPI_GROUP_EMPTY);
Win WIN_NULL(MPI_WIN_NULL);
Info INFO_NULL(MPI_INFO_NULL);
Request REQUEST_NULL(MPI_REQUEST_NULL);
File FILE_NULL(MPI_FILE_NULL);
Errhandler ERRORS_THROW_EXCEPTIONS(MPIR_ERRORS_THROW_EXCEPTIONS);
void* BOTTOM = MPI_BOTTOM;
void* IN_PLACE = MPI_IN_PLACE;
const char** ARGV_NULL = nullptr;
const char*** ARGVS_NULL = nullptr;
char ompi_libcxx_version_string[] = "Shoal";

// MPI::Init calls it.
void InitializeIntercepts() {}

Comm::Comm() : Comm_Null(MPI_COMM_NULL) {}
Comm::Comm(const Comm_Null& other) : Comm_Null(other) {}

void Datatype::Free() { MPI_Type_free(&handle_); }
void Win::Free() { MPI_Win_free(&handle_); }
void File::Close() { MPI_File_close(&handle_); }

void Datatype::Pack(const void* in, int count, void* out, int bytes, int& position,
                    const Comm& comm) const {
  MPI_Pack(in, count, handle_, out, bytes, &position, comm);
}
void Datatype::Unpack(const void* in, int bytes, void* out, int count, int& position,
                      const Comm& comm) const {
  MPI_Unpack(in, bytes, &position, out, count, handle_, comm);
}
int Datatype::Pack_size(int count, const Comm& comm) const {
  return output_of<int>(MPI_Pack_size, count, handle_, comm);
}

Intercomm Intracomm::Create_intercomm(int leader, const Comm& bridge, int remote_leader,
                                      int tag) const {
  return made(MPI_Intercomm_create, leader, bridge, remote_leader, tag);
}
Cartcomm Intracomm::Create_cart(int dimensions, const int* sizes, const bool* periods,
                                bool reorder) const {
  return made(MPI_Cart_create, dimensions, sizes, converted<int>(periods, dimensions).data(),
              reorder);
}
Graphcomm Intracomm::Create_graph(int nodes, const int* index, const int* edges,
                                  bool reorder) const {
  return made(MPI_Graph_create, nodes, index, edges, reorder);
}
Intercomm Intracomm::Accept(const char* port, const Info& info, int root) const {
  return output_of<MPI_Comm>(MPI_Comm_accept, port, info, root, handle_);
}
Intercomm Intracomm::Connect(const char* port, const Info& info, int root) const {
  return output_of<MPI_Comm>(MPI_Comm_connect, port, info, root, handle_);
}

Intercomm Intracomm::Spawn(const char* command, const char** words, int count, const Info& info,
                           int root) const {
  return Spawn(command, words, count, info, root, MPI_ERRCODES_IGNORE);
}
Intercomm Intracomm::Spawn(const char* command, const char** words, int count, const Info& info,
                           int root, int* codes) const {
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_spawn(command, const_cast<char**>(words), count, info, root, handle_, &children, codes);
  return children;
}
Intercomm Intracomm::Spawn_multiple(int count, const char** commands, const char*** words,
                                    const int* counts, const Info* infos, int root) {
  return Spawn_multiple(count, commands, words, counts, infos, root, MPI_ERRCODES_IGNORE);
}
Intercomm Intracomm::Spawn_multiple(int count, const char** commands, const char*** words,
                                    const int* counts, const Info* infos, int root, int* codes) {
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_spawn_multiple(count, const_cast<char**>(commands), const_cast<char***>(words), counts,
                          converted<MPI_Info>(infos, Get_rank() == root ? count : 0).data(), root,
                          handle_, &children, codes);
  return children;
}

}  // namespace MPI
