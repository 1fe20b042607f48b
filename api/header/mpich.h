typedef long MPI_Aint;
/* C89 and C++98 have this type only as an extension. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wlong-long"
typedef long long MPI_Offset;
#pragma GCC diagnostic pop
typedef MPI_Offset MPI_Count;
typedef int MPI_Fint;

typedef struct MPI_Status {
  int count_lo;
  int count_hi_and_cancelled;
  int MPI_SOURCE;
  int MPI_TAG;
  int MPI_ERROR;
} MPI_Status;

typedef struct {
  MPI_Fint count_lo;
  MPI_Fint count_hi_and_cancelled;
  MPI_Fint MPI_SOURCE;
  MPI_Fint MPI_TAG;
  MPI_Fint MPI_ERROR;
} MPI_F08_status;

typedef int MPI_Comm;
typedef int MPI_Datatype;
typedef int MPI_Errhandler;
typedef struct ADIOI_FileD* MPI_File;
typedef int MPI_Group;
typedef int MPI_Info;
typedef int MPI_Message;
typedef int MPI_Op;
typedef int MPI_Request;
typedef int MPI_Session;
typedef int MPI_Win;

typedef struct MPIR_T_enum_s* MPI_T_enum;
typedef struct MPIR_T_cvar_handle_s* MPI_T_cvar_handle;
typedef struct MPIR_T_pvar_handle_s* MPI_T_pvar_handle;
typedef struct MPIR_T_pvar_session_s* MPI_T_pvar_session;
typedef struct MPIR_T_event_registration_s* MPI_T_event_registration;
typedef struct MPIR_T_event_instance_s* MPI_T_event_instance;

typedef void(MPI_Handler_function)(MPI_Comm* comm, int* error_code, ...);

typedef int MPIX_Stream;
#define MPIX_STREAM_NULL ((MPIX_Stream)0x3c000000)
#define MPIX_GPU_SUPPORT_CUDA 0
#define MPIX_GPU_SUPPORT_ZE 1
#define MPIX_GPU_SUPPORT_HIP 2

typedef void(MPIX_Destructor_function)(void* state);
typedef void(MPIX_User_function_x)(void* in, void* inout, MPI_Count len, MPI_Datatype datatype,
                                   void* state);
typedef void(MPIX_Comm_errhandler_function_x)(MPI_Comm comm, int code, void* state);
typedef void(MPIX_File_errhandler_function_x)(MPI_File file, int code, void* state);
typedef void(MPIX_Session_errhandler_function_x)(MPI_Session session, int code, void* state);
typedef void(MPIX_Win_errhandler_function_x)(MPI_Win win, int code, void* state);

/* For MPICH's library of C++ classes, which calls a program's functions itself. */
void MPII_Op_set_cxx(MPI_Op op, void (*caller)(void));
void MPII_Errhandler_set_cxx(MPI_Errhandler errhandler, void (*caller)(void));
void MPII_Keyval_set_proxy(int keyval, void (*copy_caller)(void), void (*delete_caller)(void));

/* Constants that a program takes from the library when it is loaded. */
extern int* const MPI_UNWEIGHTED;
extern int* const MPI_WEIGHTS_EMPTY;
extern MPI_Fint* MPI_F_STATUS_IGNORE;
extern MPI_Fint* MPI_F_STATUSES_IGNORE;
extern MPI_F08_status* MPI_F08_STATUS_IGNORE;
extern MPI_F08_status* MPI_F08_STATUSES_IGNORE;
extern struct MPIR_T_pvar_handle_s* const MPI_T_PVAR_ALL_HANDLES;
int MPIR_Dup_fn(MPI_Comm comm, int keyval, void* extra_state, void* attribute_val_in,
                void* attribute_val_out, int* flag);
