// Ordered sets of processes. A group never changes, so communicators and handles share one object.
// Bad ranks throw ErrorClass::rank, and bad ranges ErrorClass::arg.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "base/ids.hpp"
#include "base/object.hpp"

namespace shoal::mpi {

// From the most alike to the least.
enum class Comparison { identical, congruent, similar, unequal };

// first, first + stride, ... as far as last.
struct RankRange {
  int first = 0;
  int last = 0;
  int stride = 1;
};

class Group : public Object {
 public:
  Group() = default;
  // `size` processes of one job, with consecutive numbers from `first`.
  Group(ProcessId first, int size) : first_(first), size_(size) {}
  // The members must be distinct.
  explicit Group(std::vector<ProcessId> members);

  int size() const { return size_; }
  ProcessId operator[](int rank) const {
    if (!members_.empty()) return members_[rank];
    return {first_.job, static_cast<std::uint32_t>(first_.index + rank * stride_)};
  }
  // Or `undefined`.
  int rank_of(ProcessId process) const;
  bool contains(ProcessId process) const;
  // Whether all members belong to that job.
  bool is_within(std::uint32_t job) const;
  // Whether it is the first `count` processes of a job, in their order.
  bool is_first(std::uint32_t count) const {
    return members_.empty() && first_.index == 0 && stride_ == 1 && std::cmp_equal(size_, count);
  }
  std::vector<ProcessId> members() const;

  Ref<Object> session;  // the Session that it stems from, or null

 private:
  // Evenly spaced members of one job need no list.
  ProcessId first_;
  std::int64_t stride_ = 1;
  int size_ = 0;
  std::vector<ProcessId> members_;
  mutable std::vector<int> ranks_by_id_;  // sorted on the first search
};

// Never `congruent`.
Comparison compare(const Group& a, const Group& b);
// proc_null stays as it is, and a process that `to` lacks becomes `undefined`.
void translate_ranks(const Group& from, std::span<const int> ranks, const Group& to,
                     std::span<int> translated);

Ref<Group> group_union(const Group& a, const Group& b);
Ref<Group> group_intersection(const Group& a, const Group& b);
Ref<Group> group_difference(const Group& a, const Group& b);
Ref<Group> group_include(const Group& group, std::span<const int> ranks);
Ref<Group> group_exclude(const Group& group, std::span<const int> ranks);
Ref<Group> group_range_include(const Group& group, std::span<const RankRange> ranges);
Ref<Group> group_range_exclude(const Group& group, std::span<const RankRange> ranges);

}  // namespace shoal::mpi
