#include "mpi/rma/windows.hpp"

#include "mpi/rma/window.hpp"

namespace shoal::mpi {

Windows::~Windows() {
  while (!all_.empty()) all_.pop_front();
}

void Windows::add(rma::Window& window) { all_.push_back(window); }

void Windows::note_loss() {
  for (rma::Window& window : all_) window.note_loss();
}

void Windows::return_loans() {
  for (rma::Window& window : all_) window.return_loans();
}

}  // namespace shoal::mpi
