/* Shoal's own calls: changing a job from within, and taking part in changes.
 *
 * Each returns an MPI error code, whose cause MPI_Error_string gives on the same thread, and calls
 * no error handler. Any thread may make those before Shoal_Resize_init, at any thread level. */
#ifndef SHOAL_H
#define SHOAL_H

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the shoal command does, asked for by any one rank. Each returns when its work is done. */

int Shoal_Pause(void);
int Shoal_Resume(void);
int Shoal_Move(int rank, const char* host);
/* `hosts` is a list as mpiexec's -hosts takes it. */
int Shoal_Grow(const char* hosts);
int Shoal_Drain(const char* hosts);
/* It returns MPI_SUCCESS in the restarted job too. */
int Shoal_Checkpoint(const char* folder);
int Shoal_Notify(int tag, const void* data, int bytes);

/* Callbacks. They may be registered before MPI_Init, and run one at a time on a thread of their
 * own. They may not communicate, or make the calls above. */

#define SHOAL_BEFORE_PAUSE 1
#define SHOAL_AFTER_PAUSE 2
#define SHOAL_BEFORE_MOVE 3
#define SHOAL_AFTER_MOVE 4
#define SHOAL_BEFORE_CHECKPOINT 5
#define SHOAL_AFTER_CHECKPOINT 6
#define SHOAL_AFTER_RESTART 7

/* Adds a hook. AFTER events reach the hooks in the order in which they were added, and BEFORE
 * events in the reverse. */
int Shoal_On_event(void (*callback)(int event, void* context), void* context);
/* Sets the tag's callback; a null one removes it. */
int Shoal_On_notice(int tag, void (*callback)(const void* data, int bytes, void* context),
                    void* context);

/* Resizing. These and the rest follow MPI's rules for threads. */

/* Collective over MPI_COMM_WORLD. `work` is MPI_COMM_NULL in a rank that is joining, which goes
 * straight on to Shoal_Resize. */
int Shoal_Resize_init(int least, int most, MPI_Comm* work);
/* Collective. `wanted` is the same on all ranks: the new number of ranks, or 0 for no change. */
int Shoal_Resize_poll(MPI_Comm work, int* wanted);
/* Called by old and joining ranks alike. `both` has the old ranks in order and then the joining
 * ones; the program frees it. `work` is replaced, by MPI_COMM_NULL in a rank that leaves. */
int Shoal_Resize(MPI_Comm* work, MPI_Comm* both);

/* Replacing. */

/* Local: whether a new process waits to take this rank over. */
int Shoal_Handover_poll(int* wanted);
/* On success the process exits. */
int Shoal_Handover(const void* state, MPI_Count bytes);
/* After MPI_Init. The state is given once, and is the program's to free(). */
int Shoal_Takeover(int* took_over, void** state, MPI_Count* bytes);
/* By the name that MPI_Comm_set_name gave it. */
int Shoal_Comm_recover(const char* name, MPI_Comm* comm);

#ifdef __cplusplus
}
#endif

#endif
