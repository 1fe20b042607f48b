// What an origin and a target say to each other, as messages of the window's own communicator.
//
// A target carries out each origin's commands in order, as they arrive, and answers in that order.
// So any answer confirms all that was sent before its command. A command is a head, the runs of the
// window that it concerns, and its data. A longer operation is cut into several, unless it is a put
// or a get of one run, whose data travels apart and is never copied aside.
#pragma once

#include "datatype/predefined.hpp"
#include "datatype/runs.hpp"
#include "mpi/rma/accumulate.hpp"
#include "mpi/rma/guard.hpp"

namespace shoal::mpi::rma {

enum class Tag : int {
  command,
  data,    // of put_apart
  answer,  // to all commands that have one, but `lock`
  grant,
  post,  // MPI_Win_post
};

struct Run {
  Count offset;
  Count bytes;
};

struct Command {
  enum class Kind : std::uint8_t {
    put,
    put_apart,
    get,  // these three are answered with the data, or with nothing if they are out of range
    get_accumulate,
    compare_and_swap,  // its data is the new value and then the one to compare with
    accumulate,
    confirm,  // answered with nothing, or with a byte if a command was out of range
    lock,
    unlock,
    unlocked,  // the origin has unlocked the guard itself, and saw that some are queued
    complete,  // MPI_Win_complete
    borrow,    // answered with a Loan
  };
  static constexpr std::uint8_t no_type = 0xff;

  // A pair that has no name goes as the names of its halves.
  void set_arithmetic(Arithmetic arithmetic);
  Arithmetic arithmetic(datatype::Predefined& types) const;

  Kind kind = Kind::confirm;
  LockType lock = LockType::shared;
  std::uint8_t op = 0;
  std::uint8_t element = no_type;
  std::uint8_t index_element = no_type;
  bool passes_queue = false;  // a lock that waits only for one who holds it exclusively
  // With none, one Run follows instead. A small put then fits a cache line.
  std::uint16_t runs = 0;
};
static_assert(sizeof(Command) == alignof(datatype::Runs));

inline constexpr Count command_data_bytes_max = 32 << 10;
// A command takes a few more, if the last element would be cut.
inline constexpr std::size_t command_runs_max = 124;
inline constexpr Count command_bytes_max =
    sizeof(Command) + (command_runs_max + 4) * sizeof(datatype::Runs) + command_data_bytes_max;

}  // namespace shoal::mpi::rma
