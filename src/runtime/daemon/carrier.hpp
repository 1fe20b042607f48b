// Carries out what Transits decides: the sockets, threads and restorers that images pass through.
#pragma once

#include "runtime/daemon/residents.hpp"
#include "runtime/daemon/transits.hpp"

namespace shoal::runtime {

class Tether;

class Carrier final : TransitEffects {
 public:
  Carrier(EventLoop& loop, const control::Summons& summons, Residents& residents,
          const SendReport& send);
  ~Carrier();

  Transits& transits() { return transits_; }
  // A child that is no rank has exited.
  void restorer_exited(pid_t pid, int wait_status);

 private:
  struct Passage;
  struct Labour;

  void report(control::Report report) override { send_(std::move(report)); }
  void pass_step(std::uint32_t index, const control::Step& step) override;
  void say(TransitKey key, image::Word word) override;
  void close(TransitKey key) override;

  std::string obstacle(std::uint32_t index) override { return residents_.obstacle(index); }
  void dial(TransitKey key, const control::Doorway& doorway) override;
  void start_storing(TransitKey key, const control::transit::Save& order) override;
  void offer(TransitKey key, control::step::Offer offer) override;
  void end_stream(TransitKey key) override;
  control::UnreadInput copy_input(std::uint32_t index) override;
  void disown(std::uint32_t index) override { residents_.disown(index); }
  control::transit::Departed remove_rank(std::uint32_t index) override;

  control::Doorway open_doorway(TransitKey key, const control::Newcomer& newcomer) override;
  void examine(TransitKey key, const control::transit::Restore& order) override;
  void start_restorer(TransitKey key) override;
  control::transit::Settled adopt(TransitKey key, const control::transit::Go& order,
                                  bool restarted) override;

  Passage& open(TransitKey key);
  Passage& passage_of(TransitKey key) { return *passages_.at(key); }
  Passage& expect(TransitKey key, const control::Newcomer& newcomer);
  void answer_offer(TransitKey key, Fd stream);
  void examined(TransitKey key, Labour& labour);
  Fd make_tether(TransitKey key);
  void hear(TransitKey key, const image::TetherMessage& message, const std::string& words);
  void lose_tether(TransitKey key);
  void work(TransitKey key, std::function<void(Labour&)> task, std::function<void(Labour&)> then);
  void watch_progress(TransitKey key, const std::shared_ptr<Labour>& labour);
  Secret secret_for(TransitKey key) const;

  EventLoop& loop_;
  const control::Summons& summons_;
  Residents& residents_;
  const SendReport& send_;
  Transits transits_{*this};
  std::map<TransitKey, std::unique_ptr<Passage>> passages_;
  // Of processes that go on where they are. They may still write, until they have read `resume`.
  std::map<TransitKey, std::unique_ptr<Tether>> slack_tethers_;
};

}  // namespace shoal::runtime
