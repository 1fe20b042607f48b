// One member's part in revoking a communicator, and in its agreements. It does no I/O.
//
// It relies on three things: notes between two members keep their order; whoever waits for a member
// that has gone hears of that in the end; and no note of that member's follows.
//
// Revoking: each member tells the next one round the ring that is there, and again if that one
// goes. Notes to those 2, 4, 8, ... places on only make it quick.
//
// Agreeing: votes go up a binary tree, and the root's decision comes down. A member's parent is its
// nearest ancestor that has not gone, or else the root, which is the lowest member that has not.
// A vote is sent again to each new parent. Members keep a decision for those that come late, and a
// new root asks the orphans that it adopts, since they may have its predecessor's.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "mpi/comm/communicator.hpp"

namespace shoal::mpi {

// Counts through both groups of an intercommunicator.
using Place = std::uint32_t;

// A vote, or the sum of many. The lists are in the order of the places.
struct Tally {
  struct Entry {
    Place place = 0;
    Card card;
  };

  void add(const Tally& other);

  std::array<std::uint32_t, 2> flags{~0U, ~0U};  // of each group
  std::vector<Place> gone = {};
  std::vector<Place> acknowledged = {};  // by every voter
  std::vector<Entry> cards = {};
  std::uint64_t oldest_open_round = 0;  // nobody will ask about an earlier one
};

struct Note {
  enum class Kind : std::uint8_t {
    revoke,
    pass,  // the answer of a member that does not have the communicator, and so cannot tell others
    vote,
    ask,
    decision,
  };

  Kind kind = Kind::revoke;
  std::uint64_t round = 0;
  Tally tally = {};
};

class Circle {
 public:
  // None of these may call back into the circle.
  class Effects {
   public:
    virtual void send(Place to, const Note& note) = 0;
    virtual void revoked() = 0;
    virtual void decided(std::uint64_t round, const Tally& decision) = 0;

   protected:
    ~Effects() = default;
  };

  // What a process that replaces this one needs.
  struct Minutes {
    std::uint64_t next_round = 0;
    std::map<std::uint64_t, Tally> decisions;
  };

  Circle(Place self, Place size, Effects& effects) : self_(self), size_(size), effects_(effects) {}

  void revoke();
  // In round minutes.next_round.
  void vote(Tally own);
  void hear(Place from, Note note);
  void lose(Place member);

  bool has_open_rounds() const { return !open_.empty(); }
  Minutes minutes;

 private:
  struct Round {
    std::map<Place, Tally> votes;  // this member's too, once it has voted
    std::set<Place> asked;
    std::set<Place> askers;
    std::optional<Place> sent_to;
  };

  void tell_successor();
  void advance(std::uint64_t number);
  void decide(std::uint64_t number, Tally decision);
  std::optional<Place> parent() const;
  std::vector<Place> children() const;
  void add_tops(std::uint64_t subtree, std::vector<Place>& tops) const;

  const Place self_;
  const Place size_;
  Effects& effects_;
  std::set<Place> gone_;
  std::map<std::uint64_t, Round> open_;
  bool revoked_ = false;
  std::set<Place> passed_;
  std::optional<Place> told_successor_;
};

}  // namespace shoal::mpi
