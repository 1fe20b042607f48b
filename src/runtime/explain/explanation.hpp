// What `shoal why` says: a verdict, the causes, and what each group of like ranks does.
#pragma once

#include "runtime/explain/findings.hpp"
#include "runtime/explain/places.hpp"

namespace shoal::runtime {

struct Explanation {
  struct Group {
    std::vector<std::uint32_t> ranks;
    std::vector<std::string> lines;
  };

  Explanation(Evidence its_evidence, SourcePlaces its_places);

  // For a terminal. All but the first are indented. Without `all`, a long list of groups is cut.
  std::vector<std::string> lines(bool all) const;
  std::string words() const;
  // From the program's MPI call outwards.
  std::vector<SourcePlace> callers_of(const control::Testimony& testimony) const;

  Evidence evidence;
  SourcePlaces places;
  bool deadlocked = evidence.proves_deadlock();
  std::string verdict;
  std::vector<Finding> findings = findings_from(evidence);
  std::vector<Group> groups;  // by their first rank
};

// waiting, polling, running, silent, or else its state in `shoal status`
std::string activity_of(const RankEvidence& rank);

// The result of the command `why`. In why_line.cpp.
std::string why_line(const Explanation& explanation, bool all);

}  // namespace shoal::runtime
