// A job's card: a file by which its user reaches it from other hosts. Frozen: see docs/shoal.md.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/secret.hpp"
#include "runtime/io/event_loop.hpp"
#include "runtime/job_spec.hpp"

namespace shoal::runtime {

struct Card {
  std::string name;
  std::string host;
  pid_t pid = 0;
  std::vector<std::uint32_t> addresses;
  std::uint16_t port = 0;
  Secret key{};
  std::string allocation = {};  // as allocation_label() gives it
};

// Such as "slurm 7", or empty.
std::string allocation_label(const std::optional<Grant>& grant);

// From the value of SHOAL_JOB_FOLDER. None if that says so, or if the user has no home.
std::optional<std::filesystem::path> card_folder(const std::string& setting);

// Those that are this user's and well formed. It removes those of jobs that are long dead.
std::vector<Card> read_cards(const std::filesystem::path& folder);

// Keeps a card in the folder for as long as it exists.
class PostedCard {
 public:
  // Throws an Error if it cannot be written.
  PostedCard(EventLoop& loop, const std::filesystem::path& folder, const Card& card);
  ~PostedCard();

 private:
  void post();

  const std::filesystem::path file_;
  const std::string contents_;
  Timer renewal_;
};

// For a secret that has to cross the network to a holder of the card.
std::string seal(const Secret& key, std::string_view bytes);
// Throws an Error if they were not sealed with this key.
std::string unseal(const Secret& key, std::string_view bytes);

}  // namespace shoal::runtime
