#include "image/offer.hpp"

#include <unistd.h>

#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/words.hpp"
#include "image/cpu.hpp"
#include "image/parked.hpp"

namespace shoal::image {
namespace {

constexpr std::uint64_t offer_bytes_max = 64 << 20;

class Packer {
 public:
  void raw(const void* data, std::size_t count) {
    const auto* first = static_cast<const std::uint8_t*>(data);
    bytes_.insert(bytes_.end(), first, first + count);
  }
  void number(std::uint64_t value) { raw(&value, sizeof value); }
  void string(const std::string& value) {
    number(value.size());
    raw(value.data(), value.size());
  }
  void strings(const std::vector<std::string>& values) {
    number(values.size());
    for (const std::string& value : values) string(value);
  }
  std::vector<std::uint8_t> take() { return std::move(bytes_); }

 private:
  std::vector<std::uint8_t> bytes_;
};

class Unpacker {
 public:
  explicit Unpacker(std::span<const std::uint8_t> bytes) : rest_(bytes) {}

  const std::uint8_t* raw(std::uint64_t count) {
    if (count > rest_.size()) fail(ErrorClass::other, "the start of an image is malformed");
    return std::exchange(rest_, rest_.subspan(count)).data();
  }
  std::uint64_t number() {
    std::uint64_t value = 0;
    std::memcpy(&value, raw(sizeof value), sizeof value);
    return value;
  }
  std::string string() {
    const std::uint64_t count = number();
    return {reinterpret_cast<const char*>(raw(count)), count};
  }
  std::vector<std::string> strings() {
    std::vector<std::string> values;
    for (std::uint64_t left = number(); left > 0; --left) values.push_back(string());
    return values;
  }

 private:
  std::span<const std::uint8_t> rest_;
};

// In one piece, since TCP may hold a second one back.
void send_packet(int stream, const std::vector<std::uint8_t>& body) {
  Packer packer;
  packer.number(body.size());
  packer.raw(body.data(), body.size());
  const std::vector<std::uint8_t> packet = packer.take();
  if (!send_all(stream, packet.data(), packet.size())) fail_with_errno("the image's stream broke");
}

std::vector<std::uint8_t> receive_packet(int stream) {
  std::uint64_t count = 0;
  if (!receive_all(stream, &count, sizeof count)) fail_with_errno("the image's stream broke");
  if (count > offer_bytes_max) fail(ErrorClass::other, "the start of an image is malformed");
  std::vector<std::uint8_t> body(count);
  if (!receive_all(stream, body.data(), count)) fail_with_errno("the image's stream broke");
  return body;
}

void send_answer(int stream, const Answer& answer) {
  Packer packer;
  packer.strings(answer.refusal);
  packer.string(std::string(answer.held.begin(), answer.held.end()));
  send_packet(stream, packer.take());
}

}  // namespace

std::vector<std::uint8_t> encode(const Offer& offer) {
  Packer packer;
  packer.strings(offer.cpu);
  packer.number(offer.files.size());
  for (const MappedFile& file : offer.files) {
    packer.string(file.path);
    packer.number(file.bytes);
    packer.raw(file.digest.data(), file.digest.size());
  }
  packer.number(offer.paths.size());
  for (const NeededPath& needed : offer.paths) {
    packer.string(needed.path);
    packer.number(needed.access);
  }
  return packer.take();
}

Offer decode_offer(std::span<const std::uint8_t> bytes) {
  Unpacker unpacker(bytes);
  Offer offer;
  offer.cpu = unpacker.strings();
  for (std::uint64_t left = unpacker.number(); left > 0; --left) {
    MappedFile file{unpacker.string(), unpacker.number()};
    std::memcpy(file.digest.data(), unpacker.raw(file.digest.size()), file.digest.size());
    offer.files.push_back(std::move(file));
  }
  for (std::uint64_t left = unpacker.number(); left > 0; --left) {
    offer.paths.push_back({unpacker.string(), static_cast<int>(unpacker.number())});
  }
  return offer;
}

Answer make_offer(int stream, const Offer& offer) {
  send_packet(stream, encode(offer));
  const std::vector<std::uint8_t> body = receive_packet(stream);
  Unpacker unpacker(body);
  Answer answer;
  answer.refusal = unpacker.strings();
  const std::string held = unpacker.string();
  answer.held.assign(held.begin(), held.end());
  if (answer.refusal.empty() && held.size() != offer.files.size()) {
    fail(ErrorClass::other, "the answer to its offer is malformed");
  }
  return answer;
}

Offer read_offer(int stream) { return decode_offer(receive_packet(stream)); }

void accept_offer(int stream, const std::vector<bool>& held) { send_answer(stream, {{}, held}); }

void refuse_offer(int stream, const std::vector<std::string>& reasons) {
  send_answer(stream, {reasons, {}});
}

std::vector<std::string> unmet_needs(const Offer& offer, const std::string& host_name) {
  std::vector<std::string> reasons;
  if (const std::vector<std::string> missing = missing_cpu_features(offer.cpu); !missing.empty()) {
    reasons.push_back(
        text("may use CPU features that {} lacks: {}; mpiexec --cpu-baseline avoids this",
             printable(host_name), comma_list(missing)));
  }
  for (const NeededPath& needed : offer.paths) {
    if (::access(needed.path.c_str(), needed.access) == 0) continue;
    const char* const cause = errno_text();
    reasons.push_back(text("uses {}, which cannot be opened on {}: {}", printable(needed.path),
                           printable(host_name), cause));
  }
  return reasons;
}

}  // namespace shoal::image
