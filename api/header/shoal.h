/* Shoal's own calls: pausing, moving and checkpointing a job from within, and hearing of it.
 *
 * Any thread may call them, at any thread level. Each returns an MPI error code, whose cause
 * MPI_Error_string gives on the same thread, and calls no error handler. */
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

#ifdef __cplusplus
}
#endif

#endif
