// Moves the ranks that the user names to one host.
#include "runtime/coordinator/operations/moving.hpp"

namespace shoal::runtime {

namespace {

class MovingRanks final : public Moving {
 public:
  MovingRanks(const Context& context, control::request::Move request)
      : Moving(context, request.dry_run) {
    then([this, request = std::move(request)] {
      const HostId target = known_host(request.host);
      if (request.ranks.empty()) throw Error(ErrorClass::arg, "no rank is named");
      for (const std::uint32_t index : request.ranks) {
        active_rank(index);
        send(index, target);
      }
      if (targets_.empty()) return;
      then_wait_for([this] { return movers(); });
      then_travel();
    });
  }

  const char* name() const override { return "move"; }

 private:
  void conclude() override { finish({}, announce_arrivals() ? Sequel::replan : Sequel::nothing); }
};

}  // namespace

std::unique_ptr<Operation> make_operation(const Operation::Context& context,
                                          control::request::Move request) {
  return std::make_unique<MovingRanks>(context, std::move(request));
}

}  // namespace shoal::runtime
