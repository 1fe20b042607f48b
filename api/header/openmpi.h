#define SHOAL_OPEN_MPI_ABI 1

typedef ptrdiff_t MPI_Aint;
/* C89 and C++98 have this type only as an extension. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wlong-long"
typedef long long MPI_Offset;
#pragma GCC diagnostic pop
typedef MPI_Offset MPI_Count;
typedef int MPI_Fint;

/* The tags of these types are in the names of C++ functions, so they are Open MPI's. */
typedef struct ompi_status_public_t {
  int MPI_SOURCE;
  int MPI_TAG;
  int MPI_ERROR;
  int cancelled;
  size_t bytes;
} MPI_Status;

typedef struct ompi_f08_status_public_t {
  MPI_Fint MPI_SOURCE;
  MPI_Fint MPI_TAG;
  MPI_Fint MPI_ERROR;
  MPI_Fint internal[3];
} MPI_F08_status;

typedef struct ompi_communicator_t* MPI_Comm;
typedef struct ompi_datatype_t* MPI_Datatype;
typedef struct ompi_errhandler_t* MPI_Errhandler;
typedef struct ompi_file_t* MPI_File;
typedef struct ompi_group_t* MPI_Group;
typedef struct ompi_info_t* MPI_Info;
typedef struct ompi_message_t* MPI_Message;
typedef struct ompi_op_t* MPI_Op;
typedef struct ompi_request_t* MPI_Request;
typedef struct ompi_instance_t* MPI_Session;
typedef struct ompi_win_t* MPI_Win;

typedef struct mca_base_var_enum_t* MPI_T_enum;
typedef struct ompi_mpit_cvar_handle_t* MPI_T_cvar_handle;
typedef struct mca_base_pvar_handle_t* MPI_T_pvar_handle;
typedef struct mca_base_pvar_session_t* MPI_T_pvar_session;
typedef struct mca_base_event_registration_t* MPI_T_event_registration;
typedef struct mca_base_raised_event_t* MPI_T_event_instance;

typedef void(MPI_Handler_function)(MPI_Comm* comm, int* error_code, ...);

/* A predefined handle is the address of one of these. The loader may copy it into the program,
 * which has room for the size that it has in Open MPI. */
#define MPII_OBJECT(KIND, BYTES)           \
  struct MPII_##KIND {                     \
    size_t number;                         \
    char unused[(BYTES) - sizeof(size_t)]; \
  }
MPII_OBJECT(Comm, 512);
MPII_OBJECT(Datatype, 512);
MPII_OBJECT(Errhandler, 1024);
MPII_OBJECT(File, 1536);
MPII_OBJECT(Group, 256);
MPII_OBJECT(Info, 256);
MPII_OBJECT(Message, 256);
MPII_OBJECT(Op, 2048);
MPII_OBJECT(Request, 256);
MPII_OBJECT(Session, 512);
MPII_OBJECT(Win, 512);
#undef MPII_OBJECT

/* The predefined callbacks of attributes. */
int OMPI_C_MPI_DUP_FN(MPI_Comm, int, void*, void*, void*, int*);
int OMPI_C_MPI_NULL_COPY_FN(MPI_Comm, int, void*, void*, void*, int*);
int OMPI_C_MPI_NULL_DELETE_FN(MPI_Comm, int, void*, void*);
int OMPI_C_MPI_COMM_DUP_FN(MPI_Comm, int, void*, void*, void*, int*);
int OMPI_C_MPI_COMM_NULL_COPY_FN(MPI_Comm, int, void*, void*, void*, int*);
int OMPI_C_MPI_COMM_NULL_DELETE_FN(MPI_Comm, int, void*, void*);
int OMPI_C_MPI_TYPE_DUP_FN(MPI_Datatype, int, void*, void*, void*, int*);
int OMPI_C_MPI_TYPE_NULL_COPY_FN(MPI_Datatype, int, void*, void*, void*, int*);
int OMPI_C_MPI_TYPE_NULL_DELETE_FN(MPI_Datatype, int, void*, void*);
int OMPI_C_MPI_WIN_DUP_FN(MPI_Win, int, void*, void*, void*, int*);
int OMPI_C_MPI_WIN_NULL_COPY_FN(MPI_Win, int, void*, void*, void*, int*);
int OMPI_C_MPI_WIN_NULL_DELETE_FN(MPI_Win, int, void*, void*);

/* Each of three strings of 1024 bytes says which CPUs the process is bound to, or may have. */
int OMPI_Affinity_str(int format, char* bound_at_start, char* bound_now, char* existing);

/* For the libraries of the C++ classes and of Fortran. The first three follow the call that made an
 * object, and put a caller before the program's function, which it gets as its last argument. */
void ompi_op_set_cxx_callback(MPI_Op op, void (*function)(void));
void MPII_Op_set_caller(MPI_Op op,
                        void (*caller)(void*, void*, int*, MPI_Datatype*, void (*)(void)));
void MPII_Errhandler_set_caller(MPI_Errhandler errhandler,
                                void (*caller)(void*, int*, void (*)(void)));
/* What MPI::ERRORS_THROW_EXCEPTIONS calls. */
void MPII_Set_thrower(void (*thrower)(int code));

/* The constants that Fortran knows by their addresses. */
extern char mpi_fortran_argv_null_;
extern char mpi_fortran_argvs_null_;
extern MPI_Fint mpi_fortran_bottom_;
extern MPI_Fint mpi_fortran_buffer_automatic_;
extern MPI_Fint mpi_fortran_errcodes_ignore_;
extern MPI_Fint mpi_fortran_in_place_;
extern MPI_Fint mpi_fortran_unweighted_;
extern MPI_Fint mpi_fortran_weights_empty_;
extern MPI_F08_status mpi_fortran_status_ignore_;
extern MPI_F08_status mpi_fortran_statuses_ignore_;
extern MPI_Fint* MPI_F_STATUS_IGNORE;
extern MPI_Fint* MPI_F_STATUSES_IGNORE;
extern MPI_F08_status* MPI_F08_STATUS_IGNORE;
extern MPI_F08_status* MPI_F08_STATUSES_IGNORE;
