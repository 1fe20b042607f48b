// Floods of small numbered messages, for the flow-control tests.
#pragma once

#include "../p2p/payload.h"

enum {
  MESSAGE_BYTES = KIB,
  // More than the 8 MiB that a receiver lends at the start.
  FLOOD_MESSAGES = 10 * MIB / MESSAGE_BYTES,
  FLOOD_TAG = 1,
  MARKER_TAG = 2,
};

static inline void send_flood(int messages, int destination) {
  char data[MESSAGE_BYTES];
  for (int i = 0; i < messages; ++i) {
    fill(data, sizeof data, i);
    MPI_Send(data, sizeof data, MPI_BYTE, destination, FLOOD_TAG, MPI_COMM_WORLD);
  }
}

static inline void receive_numbered(int number, int source) {
  char data[MESSAGE_BYTES];
  MPI_Status status;
  MPI_Recv(data, sizeof data, MPI_BYTE, source, FLOOD_TAG, MPI_COMM_WORLD, &status);
  CHECK_STATUS(status, source, FLOOD_TAG, MESSAGE_BYTES);
  CHECK_MSG(holds(data, sizeof data, number), "message %d from %d is wrong", number, source);
}

static inline void receive_flood(int messages, int source) {
  for (int i = 0; i < messages; ++i) receive_numbered(i, source);
}

static inline void poll_for_marker(int source) {
  int found = 0;
  while (!found) MPI_Iprobe(source, MARKER_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  MPI_Recv(NULL, 0, MPI_BYTE, source, MARKER_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
