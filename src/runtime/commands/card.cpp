#include "runtime/commands/card.hpp"

#include <fcntl.h>
#include <sodium/crypto_secretbox.h>
#include <sys/stat.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/hex.hpp"
#include "base/netmask.hpp"
#include "runtime/commands/protocol.hpp"
#include "runtime/io/blocking.hpp"
#include "runtime/private_folder.hpp"

namespace shoal::runtime {
namespace {

// A lock would not do in place of these: many shared file systems have none.
constexpr std::chrono::minutes card_renewal_period(5);
constexpr std::chrono::hours card_age_max(1);
constexpr off_t card_bytes_max = 1 << 20;
constexpr std::string_view card_ending = ".card";

std::string card_text(const Card& card) {
  std::vector<std::string> addresses(card.addresses.size());
  std::ranges::transform(card.addresses, addresses.begin(), address_text);
  const nlohmann::json fields{
      {"name_hex", to_hex(card.name)}, {"host", card.host}, {"pid", card.pid},
      {"addresses", addresses},        {"port", card.port}, {"allocation", card.allocation},
      {"key_hex", to_hex(card.key)}};
  return fields.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

std::optional<Card> parse_card(const std::string& contents) try {
  const auto fields = nlohmann::json::parse(contents);
  Card card{from_hex(fields.at("name_hex").get<std::string>()).value(),
            fields.at("host"),
            fields.at("pid"),
            {},
            fields.at("port")};
  card.allocation = fields.at("allocation");
  for (const std::string address : fields.at("addresses")) {
    card.addresses.push_back(parse_netmask(address + "/32").address);
  }
  const std::string key = from_hex(fields.at("key_hex").get<std::string>()).value();
  if (key.size() != card.key.size() || card.addresses.empty()) return std::nullopt;
  std::ranges::copy(key, card.key.begin());
  return card;
} catch (const std::exception&) {
  return std::nullopt;
}

std::optional<Card> read_card(const std::filesystem::path& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0 || status.st_uid != ::geteuid() ||
      status.st_size > card_bytes_max) {
    return std::nullopt;
  }
  using std::chrono::system_clock;
  if (system_clock::now() - system_clock::from_time_t(status.st_mtime) > card_age_max) {
    ::unlink(path.c_str());
    return std::nullopt;
  }
  std::string contents(status.st_size, '\0');
  if (!read_exactly(file.get(), contents.data(), contents.size())) return std::nullopt;
  return parse_card(contents);
}

Secret sealing_key(const Secret& key) {
  return prove(key, std::as_bytes(std::span(std::string_view("shoal seal"))));
}

}  // namespace

std::string allocation_label(const std::optional<Grant>& grant) {
  return grant ? text("{} {}", grant->manager, grant->id) : "";
}

std::optional<std::filesystem::path> card_folder(const std::string& setting) {
  if (setting == "none") return std::nullopt;
  if (!setting.empty()) return setting;
  const char* const home = std::getenv("HOME");
  if (!home || *home != '/') return std::nullopt;
  return std::filesystem::path(home) / ".shoal/jobs";
}

std::vector<Card> read_cards(const std::filesystem::path& folder) {
  std::vector<Card> cards;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    if (entry->path().extension() != card_ending) continue;
    if (std::optional<Card> card = read_card(entry->path())) cards.push_back(std::move(*card));
  }
  return cards;
}

PostedCard::PostedCard(EventLoop& loop, const std::filesystem::path& folder, const Card& card)
    : file_(folder / text("{:016x}{}", random_number(), card_ending)),
      contents_(card_text(card)),
      renewal_(loop) {
  post();
}

PostedCard::~PostedCard() { ::unlink(file_.c_str()); }

// It is written anew, for it may have been taken for dead while the job was suspended.
void PostedCard::post() {
  renewal_.set(card_renewal_period, [this] {
    try {
      post();
    } catch (const Error&) {
      // The last one still serves, and the next try is set.
    }
  });
  make_private_folder(file_.parent_path());
  const std::string draft = file_.string() + ".new";
  Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file && write_all(file.get(), contents_) && ::close(file.release()) == 0 &&
      ::rename(draft.c_str(), file_.c_str()) == 0) {
    return;
  }
  const int error = errno;
  ::unlink(draft.c_str());
  errno = error;
  fail_with_errno("cannot write in " + printable(file_.parent_path().string()));
}

// A random nonce, and then libsodium's secret box.
std::string seal(const Secret& key, std::string_view bytes) {
  std::string box(crypto_secretbox_NONCEBYTES + crypto_secretbox_MACBYTES + bytes.size(), '\0');
  auto* const nonce = reinterpret_cast<unsigned char*>(box.data());
  fill_random({nonce, crypto_secretbox_NONCEBYTES});
  crypto_secretbox_easy(nonce + crypto_secretbox_NONCEBYTES,
                        reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), nonce,
                        sealing_key(key).data());
  return box;
}

std::string unseal(const Secret& key, std::string_view bytes) {
  constexpr std::size_t overhead = crypto_secretbox_NONCEBYTES + crypto_secretbox_MACBYTES;
  std::string plain(bytes.size() - std::min(bytes.size(), overhead), '\0');
  const auto* const nonce = reinterpret_cast<const unsigned char*>(bytes.data());
  if (bytes.size() < overhead ||
      crypto_secretbox_open_easy(
          reinterpret_cast<unsigned char*>(plain.data()), nonce + crypto_secretbox_NONCEBYTES,
          bytes.size() - crypto_secretbox_NONCEBYTES, nonce, sealing_key(key).data()) != 0) {
    fail(ErrorClass::other, "what the job sent is not sealed with its card's key");
  }
  return plain;
}

}  // namespace shoal::runtime
