#include "mpi/group/group.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "mpi/constants.hpp"

namespace shoal::mpi {
namespace {

void check_rank(const Group& group, Count rank) {
  if (rank < 0 || rank >= group.size()) {
    fail(ErrorClass::rank, "rank {} is not in a group of size {}", rank, group.size());
  }
}

// Distinct ranks of a group, in the order in which they were named.
class Selection {
 public:
  Selection(const Group& group, std::span<const int> ranks) : Selection(group) {
    for (const int rank : ranks) add(rank);
  }
  Selection(const Group& group, std::span<const RankRange> ranges) : Selection(group) {
    for (const RankRange& range : ranges) add(range);
  }

  Ref<Group> included() && { return make_ref<Group>(std::move(members_)); }

  Ref<Group> excluded() const {
    std::vector<ProcessId> others;
    others.reserve(chosen_.size() - members_.size());
    for (int rank = 0; rank < group_.size(); ++rank) {
      if (!chosen_[rank]) others.push_back(group_[rank]);
    }
    return make_ref<Group>(std::move(others));
  }

 private:
  explicit Selection(const Group& group) : group_(group), chosen_(group.size()) {}

  void add(Count rank) {
    check_rank(group_, rank);
    if (chosen_[rank]) fail(ErrorClass::rank, "rank {} is named twice", rank);
    chosen_[rank] = true;
    members_.push_back(group_[static_cast<int>(rank)]);
  }

  // `last` need not be a rank, as long as the stride steps over it.
  void add(const RankRange& range) {
    const Count distance = Count{range.last} - range.first;
    if (range.stride == 0 || distance * range.stride < 0) {
      fail(ErrorClass::arg, "a stride of {} does not lead from rank {} to rank {}", range.stride,
           range.first, range.last);
    }
    for (Count step = 0; step <= distance / range.stride; ++step) {
      add(range.first + step * range.stride);
    }
  }

  const Group& group_;
  std::vector<bool> chosen_;
  std::vector<ProcessId> members_;
};

// Appends the members of `group` that `other` has, or else those that it lacks.
void append_filtered(std::vector<ProcessId>& members, const Group& group, const Group& other,
                     bool shared) {
  for (int rank = 0; rank < group.size(); ++rank) {
    if (other.contains(group[rank]) == shared) members.push_back(group[rank]);
  }
}

Ref<Group> derived(const Group& origin, Ref<Group> made) {
  made->session = origin.session;
  return made;
}

}  // namespace

Group::Group(std::vector<ProcessId> members) : size_(static_cast<int>(members.size())) {
  if (size_ > 0) first_ = members[0];
  if (size_ > 1 && members[1].job == first_.job) {
    stride_ = std::int64_t{members[1].index} - first_.index;
  }
  for (int rank = 1; rank < size_; ++rank) {
    if (members[rank].job != first_.job || members[rank].index != first_.index + rank * stride_) {
      members_ = std::move(members);
      return;
    }
  }
}

int Group::rank_of(ProcessId process) const {
  if (members_.empty()) {
    const std::int64_t distance = std::int64_t{process.index} - first_.index;
    const std::int64_t rank = distance / stride_;
    const bool member =
        process.job == first_.job && distance % stride_ == 0 && rank >= 0 && rank < size_;
    return member ? static_cast<int>(rank) : undefined;
  }
  const auto id_of = [this](int rank) { return members_[rank].bits(); };
  if (ranks_by_id_.empty()) {
    ranks_by_id_.resize(size_);
    std::iota(ranks_by_id_.begin(), ranks_by_id_.end(), 0);
    std::ranges::sort(ranks_by_id_, {}, id_of);
  }
  const auto found = std::ranges::lower_bound(ranks_by_id_, process.bits(), {}, id_of);
  return found != ranks_by_id_.end() && members_[*found] == process ? *found : undefined;
}

bool Group::contains(ProcessId process) const { return rank_of(process) != undefined; }

bool Group::is_within(std::uint32_t job) const {
  if (members_.empty()) return size_ == 0 || first_.job == job;
  return std::ranges::all_of(members_, [&](ProcessId member) { return member.job == job; });
}

std::vector<ProcessId> Group::members() const {
  std::vector<ProcessId> all(size_);
  for (int rank = 0; rank < size_; ++rank) all[rank] = (*this)[rank];
  return all;
}

Comparison compare(const Group& a, const Group& b) {
  if (&a == &b) return Comparison::identical;
  if (a.size() != b.size()) return Comparison::unequal;
  Comparison result = Comparison::identical;
  for (int rank = 0; rank < a.size(); ++rank) {
    if (a[rank] == b[rank]) continue;
    if (!b.contains(a[rank])) return Comparison::unequal;
    result = Comparison::similar;
  }
  return result;
}

void translate_ranks(const Group& from, std::span<const int> ranks, const Group& to,
                     std::span<int> translated) {
  for (const int rank : ranks) {
    if (rank != proc_null) check_rank(from, rank);
  }
  std::ranges::transform(ranks, translated.begin(), [&](int rank) {
    return rank == proc_null ? proc_null : to.rank_of(from[rank]);
  });
}

Ref<Group> group_union(const Group& a, const Group& b) {
  std::vector<ProcessId> members = a.members();
  append_filtered(members, b, a, false);
  return derived(a.size() > 0 ? a : b, make_ref<Group>(std::move(members)));
}

Ref<Group> group_intersection(const Group& a, const Group& b) {
  std::vector<ProcessId> members;
  append_filtered(members, a, b, true);
  return derived(a, make_ref<Group>(std::move(members)));
}

Ref<Group> group_difference(const Group& a, const Group& b) {
  std::vector<ProcessId> members;
  append_filtered(members, a, b, false);
  return derived(a, make_ref<Group>(std::move(members)));
}

Ref<Group> group_include(const Group& group, std::span<const int> ranks) {
  return derived(group, Selection(group, ranks).included());
}

Ref<Group> group_exclude(const Group& group, std::span<const int> ranks) {
  return derived(group, Selection(group, ranks).excluded());
}

Ref<Group> group_range_include(const Group& group, std::span<const RankRange> ranges) {
  return derived(group, Selection(group, ranges).included());
}

Ref<Group> group_range_exclude(const Group& group, std::span<const RankRange> ranges) {
  return derived(group, Selection(group, ranges).excluded());
}

}  // namespace shoal::mpi
