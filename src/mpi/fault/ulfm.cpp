#include "mpi/fault/ulfm.hpp"

#include <algorithm>

#include "mpi/comm/exchange.hpp"
#include "mpi/fault/council.hpp"
#include "mpi/fault/membership.hpp"

namespace shoal::mpi {
namespace {

template <class Base>
class RoundRequest : public Base {
 protected:
  explicit RoundRequest(Communicator& comm) : members_(comm) { this->communicator_ = &comm; }

  void vote(Tally own) {
    Communicator& comm = *this->communicator_;
    for (const ProcessId process :
         std::span(comm.lost_members()).first(comm.acknowledged_losses())) {
      own.acknowledged.push_back(members_.place_of(process).value());
    }
    std::ranges::sort(own.acknowledged);
    comm.instance().council->vote(comm, std::move(own),
                                  [self = Ref<RoundRequest>(this)](const Tally& decision) {
                                    // The engine may not have heard yet, and the program acts on
                                    // the outcome at once.
                                    for (const Place place : decision.gone)
                                      self->communicator_->note_loss(self->members_[place]);
                                    self->complete({.error = self->take(decision)});
                                  });
  }

  virtual ErrorClass take(const Tally& decision) = 0;

  const Membership members_;
};

class AgreementRequest final : public RoundRequest<Request> {
 public:
  AgreementRequest(Communicator& comm, int& flag) : RoundRequest(comm), flag_(flag) {}

  void begin() {
    Tally own;
    own.flags[members_.own_side()] = flag_;
    vote(std::move(own));
  }

 private:
  ErrorClass take(const Tally& decision) override {
    flag_ =
        static_cast<int>(decision.flags[communicator_->is_inter() ? 1 - members_.own_side() : 0]);
    return std::ranges::includes(decision.acknowledged, decision.gone) ? ErrorClass::success
                                                                       : ErrorClass::proc_failed;
  }
  std::string failure_cause() const override {
    return "a member has failed, and not all the others have acknowledged that";
  }

  int& flag_;
};

class SurvivorsRequest final : public RoundRequest<ShrinkRequest> {
 public:
  explicit SurvivorsRequest(Communicator& comm)
      : RoundRequest(comm), lease_(*comm.instance().contexts) {}

  void begin() {
    vote({.cards = {{members_.own_place(), own_card(communicator_->instance(), lease_)}}});
  }

 private:
  ErrorClass take(const Tally& decision) override {
    std::array<std::vector<ProcessId>, 2> ids;  // local, and remote
    std::array<std::vector<Card>, 2> cards;
    for (const auto& [place, card] : decision.cards) {
      if (std::ranges::binary_search(decision.gone, place)) continue;
      const std::size_t side = members_.side_of(place) == members_.own_side() ? 0 : 1;
      ids[side].push_back(members_[place]);
      cards[side].push_back(card);
    }
    const bool is_inter = communicator_->is_inter();
    if (std::ranges::binary_search(decision.gone, members_.own_place()) ||
        (is_inter && ids[1].empty())) {
      return ErrorClass::proc_failed;
    }
    result = make_ref<Communicator>(*communicator_, std::move(lease_),
                                    make_ref<Group>(std::move(ids[0])),
                                    is_inter ? make_ref<Group>(std::move(ids[1])) : nullptr);
    result->adopt(cards[0], cards[1]);
    return ErrorClass::success;
  }
  std::string failure_cause() const override {
    return "all members that this rank could reach have failed";
  }

  ContextLease lease_;
};

void finish_round(Request& request) {
  request.communicator()->engine().wait_until(
      [&] { return request.state() != Request::State::active; });
  Status status;
  request.report(status);
}

Ref<Group> first_lost(const Communicator& comm, std::size_t count) {
  const std::span lost = std::span(comm.lost_members()).first(count);
  return make_ref<Group>(std::vector<ProcessId>(lost.begin(), lost.end()));
}

// A transfer may have ended for a loss that the council is yet to hear of.
void hear_news(Communicator& comm) {
  const Ref<Communicator> alive(&comm);
  comm.engine().advance();
}

}  // namespace

void revoke(Communicator& comm) { comm.instance().council->revoke(comm); }

bool is_revoked(Communicator& comm) {
  hear_news(comm);
  return comm.is_revoked();
}

Ref<Group> failed_members(Communicator& comm) {
  hear_news(comm);
  return first_lost(comm, comm.lost_members().size());
}

Ref<Group> acknowledged_members(const Communicator& comm) {
  return first_lost(comm, comm.acknowledged_losses());
}

int acknowledge_failures(Communicator& comm, int count) {
  if (count < 0) fail(ErrorClass::arg, "num_to_ack is {}, and must not be negative", count);
  hear_news(comm);
  comm.acknowledge_losses(count);
  return static_cast<int>(comm.acknowledged_losses());
}

Ref<Request> start_agreement(Communicator& comm, int& flag) {
  const auto request = make_ref<AgreementRequest>(comm, flag);
  request->begin();
  return request;
}

void agree(Communicator& comm, int& flag) { finish_round(*start_agreement(comm, flag)); }

Ref<ShrinkRequest> start_shrinking(Communicator& comm) {
  const auto request = make_ref<SurvivorsRequest>(comm);
  request->begin();
  return request;
}

Ref<Communicator> shrink(Communicator& comm) {
  const Ref<ShrinkRequest> request = start_shrinking(comm);
  finish_round(*request);
  return request->result;
}

}  // namespace shoal::mpi
