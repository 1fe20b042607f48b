// Both groups of a communicator, in an order that all members share.
#pragma once

#include "mpi/fault/circle.hpp"

namespace shoal::mpi {

class Membership {
 public:
  explicit Membership(const Communicator& comm)
      : own_side_(comm.is_inter() && comm.remote_group()[0] < comm.group()[0] ? 1 : 0) {
    groups_[own_side_] = &comm.group();
    groups_[1 - own_side_] = comm.is_inter() ? Ref<Group>(&comm.remote_group()) : make_ref<Group>();
    own_place_ = place_of(comm.engine().self()).value();
  }

  Place size() const { return groups_[0]->size() + groups_[1]->size(); }
  Place own_place() const { return own_place_; }
  // The first group is side 0.
  std::size_t own_side() const { return own_side_; }
  std::size_t side_of(Place place) const { return place < first_size() ? 0 : 1; }
  // In its own group.
  int rank_of(Place place) const {
    return static_cast<int>(place < first_size() ? place : place - first_size());
  }
  ProcessId operator[](Place place) const { return (*groups_[side_of(place)])[rank_of(place)]; }

  std::optional<Place> place_of(ProcessId process) const {
    if (const int rank = groups_[0]->rank_of(process); rank != undefined) return rank;
    if (const int rank = groups_[1]->rank_of(process); rank != undefined)
      return first_size() + rank;
    return std::nullopt;
  }

 private:
  Place first_size() const { return groups_[0]->size(); }

  std::size_t own_side_;
  std::array<Ref<Group>, 2> groups_;
  Place own_place_ = 0;
};

}  // namespace shoal::mpi
