#include "network.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "meter.hpp"

namespace shoal::sim {

using transport::Bytes;
using transport::Room;

// One direction of a connection. Its bytes are held, then on their way, then arrived.
struct Pipe {
  std::size_t writer = 0;
  std::size_t reader = 0;
  std::vector<std::byte> bytes;
  std::size_t arrived = 0;
  std::size_t held = 0;
  bool moving = false;
  bool closed = false;
  bool close_arrived = false;
  bool reader_greets = true;  // so that every arrival wakes its control thread
  bool reader_gone = false;
  bool write_refused = false;
  bool alerting = false;

  bool at_end() const { return close_arrived && bytes.empty(); }
  void take(std::byte* to, std::size_t count) {
    std::copy_n(bytes.begin(), count, to);
    bytes.erase(bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(count));
    arrived -= count;
  }
};

// One side's hold on a connection.
struct Ends {
  Ends(Wires& all, std::shared_ptr<Pipe> input, std::shared_ptr<Pipe> output)
      : wires(all), in(std::move(input)), out(std::move(output)) {}
  Ends(const Ends&) = delete;
  // As with a real socket, what was held back in the process is lost.
  ~Ends() {
    out->bytes.resize(out->bytes.size() - std::exchange(out->held, 0));
    out->closed = true;
    in->reader_gone = true;
    wires.set_moving(out);
  }

  void report_room() {
    SimNetwork* writer = wires.ranks[in->writer];
    if (writer && std::exchange(in->write_refused, false)) writer->wake_if_armed();
  }

  Wires& wires;
  std::shared_ptr<Pipe> in;
  std::shared_ptr<Pipe> out;
};

void Wires::set_moving(const std::shared_ptr<Pipe>& pipe) {
  const Charge nobodys(nullptr);
  if (!std::exchange(pipe->moving, true)) moving_.push_back(pipe);
}

void Wires::deliver_some() {
  std::swap(moving_[chance.below(moving_.size())], moving_.back());
  Pipe& pipe = *moving_.back();
  const std::size_t under_way = pipe.bytes.size() - pipe.held - pipe.arrived;
  if (under_way > 0) {
    pipe.arrived += chance.one_in(4) ? 1 + chance.below(under_way) : under_way;
  } else {
    pipe.close_arrived = pipe.closed;
  }
  const bool all_there = pipe.arrived == pipe.bytes.size() - pipe.held;
  if (SimNetwork* reader = pipe.reader_gone ? nullptr : ranks[pipe.reader]) {
    reader->has_event |= pipe.reader_greets || (all_there && std::exchange(pipe.alerting, false));
    reader->wake_if_armed();
  }
  if (all_there && pipe.closed == pipe.close_arrived) {
    pipe.moving = false;
    moving_.pop_back();
  }
}

class SimNetwork::Channel final : public transport::Channel {
 public:
  Channel(SimNetwork& owner, std::unique_ptr<Ends> ends, transport::Reader& reader)
      : owner_(owner), wires_(owner.wires_), ends_(std::move(ends)), reader_(reader) {
    ends_->in->reader_greets = false;
    owner_.channels_.push_back(this);
    ++wires_.channels_opened;
  }
  ~Channel() override { std::erase(owner_.channels_, this); }

  bool is_loop() const { return ends_->in == ends_->out; }

  bool write_whole(const void* head, Bytes body) override {
    if (room_for(head, body.size(), true) < 0) return false;
    append(head, body);
    return true;
  }
  std::optional<std::size_t> write(const void* head, Bytes body) override {
    const std::ptrdiff_t taken = room_for(head, body.size(), false);
    if (taken < 0) return std::nullopt;
    append(head, body.first(taken));
    return taken;
  }
  Room reserve(const void* head, std::size_t bytes) override {
    reserved_head_ = head;
    reserved_.resize(std::max<std::ptrdiff_t>(room_for(head, bytes, false), 0));
    return reserved_;
  }
  void commit(std::size_t bytes) override {
    require(bytes == reserved_.size(), "a commit differs from its reservation");
    append(reserved_head_, reserved_);
  }
  // As with TCP, an alert may do no more than flush.
  void alert() override {
    flush();
    ends_->out->alerting = wires_.chance.one_in(2);
  }
  void shut_down() override {
    ends_->out->closed = true;
    ends_->out->held = 0;
    wires_.set_moving(ends_->out);
  }

  bool flush() {
    if (std::exchange(ends_->out->held, 0) == 0) return false;
    release();
    return true;
  }

  bool read() {
    Pipe& in = *ends_->in;
    if (in.at_end() && !std::exchange(ended_, true)) {
      reader_.ended();
      return true;
    }
    if (in.arrived == 0) return false;
    while (in.arrived > 0 && read_piece()) {
    }
    ends_->report_room();
    return true;
  }

 private:
  // How much of the body fits, or -1. An empty pipe takes any whole frame.
  std::ptrdiff_t room_for(const void* head, std::size_t bytes, bool whole) {
    Pipe& out = *ends_->out;
    require(!out.closed, "a write after the shutdown");
    const std::size_t used = out.bytes.size() + (head ? transport::head_bytes : 0);
    const std::size_t least = whole ? bytes : std::min<std::size_t>(bytes, 1);
    if (used + least <= wires_.capacity) {
      return static_cast<std::ptrdiff_t>(std::min(bytes, wires_.capacity - used));
    }
    if (out.bytes.empty()) return static_cast<std::ptrdiff_t>(least);
    flush();
    out.write_refused = true;
    return -1;
  }

  void append(const void* head, Bytes body) {
    Pipe& out = *ends_->out;
    const std::size_t before = out.bytes.size();
    const auto* first = static_cast<const std::byte*>(head);
    if (head) out.bytes.insert(out.bytes.end(), first, first + transport::head_bytes);
    out.bytes.insert(out.bytes.end(), body.begin(), body.end());
    if (wires_.holds_output && !is_loop() && owner_.burst_ != transport::Burst::none) {
      out.held += out.bytes.size() - before;
      owner_.burst_ = transport::Burst::holding;
    } else {
      out.held = 0;
      release();
      if (wires_.holds_output) owner_.burst_ = std::max(owner_.burst_, transport::Burst::begun);
    }
  }

  // A write to the process itself is there at once, and wakes nobody.
  void release() {
    if (!is_loop()) return wires_.set_moving(ends_->out);
    ends_->out->arrived = ends_->out->bytes.size();
  }

  bool read_piece() {
    Pipe& in = *ends_->in;
    std::size_t bytes = wires_.chance.one_in(4) ? 1 + wires_.chance.below(in.arrived) : in.arrived;
    if (const Room direct = reader_.destination(); !direct.empty() && wires_.chance.one_in(2)) {
      bytes = std::min(bytes, direct.size());
      in.take(direct.data(), bytes);
      reader_.placed(bytes);
      return true;
    }
    std::vector<std::byte> piece(bytes);
    in.take(piece.data(), bytes);
    return reader_.consume(piece);
  }

  SimNetwork& owner_;
  Wires& wires_;
  std::unique_ptr<Ends> ends_;
  transport::Reader& reader_;
  const void* reserved_head_ = nullptr;
  std::vector<std::byte> reserved_;
  bool ended_ = false;
};

class SimNetwork::Connection final : public transport::Connection {
 public:
  // With no ends, it is a route that swallows everything.
  Connection(SimNetwork& owner, std::unique_ptr<Ends> ends)
      : owner_(owner), ends_(std::move(ends)) {
    ++owner_.connections_;
  }
  ~Connection() override { --owner_.connections_; }

  Outcome send(Bytes greeting) override {
    if (!ends_) return Outcome::not_yet;
    ends_->out->bytes.insert(ends_->out->bytes.end(), greeting.begin(), greeting.end());
    owner_.wires_.set_moving(ends_->out);
    return Outcome::done;
  }
  Outcome receive(Room room, std::size_t& filled) override {
    Pipe& in = *ends_->in;
    const std::size_t bytes = std::min(in.arrived, room.size() - filled);
    in.take(room.data() + filled, bytes);
    filled += bytes;
    if (bytes > 0) ends_->report_room();
    if (filled == room.size()) return Outcome::done;
    return in.at_end() ? Outcome::failed : Outcome::not_yet;
  }
  std::unique_ptr<transport::Channel> open(transport::Reader& reader) override {
    return std::make_unique<Channel>(owner_, std::move(ends_), reader);
  }

 private:
  SimNetwork& owner_;
  std::unique_ptr<Ends> ends_;
};

namespace {

// It is as long as a real one for shared memory and one IPv4 address.
struct [[gnu::packed]] SimAddress {
  std::uint64_t rank;
  std::uint32_t unused;
  std::uint16_t for_other_hosts;
};

enum RouteKind : std::uint16_t { works, refuses, swallows };

std::shared_ptr<Pipe> new_pipe(std::size_t writer, std::size_t reader) {
  auto pipe = std::make_shared<Pipe>();
  pipe->writer = writer;
  pipe->reader = reader;
  return pipe;
}

}  // namespace

SimNetwork::SimNetwork(Wires& wires, std::size_t rank) : wires_(wires), rank_(rank) {
  wires_.ranks.at(rank) = this;
}

SimNetwork::~SimNetwork() { wires_.ranks[rank_] = nullptr; }

control::Address SimNetwork::listen(bool for_other_hosts) {
  listening_ = true;
  const SimAddress own{rank_, 0, for_other_hosts};
  control::Address address(sizeof own);
  std::memcpy(address.data(), &own, sizeof own);
  return address;
}

void SimNetwork::stop_listening() {
  listening_ = false;
  callers_.clear();
}

std::vector<transport::Route> SimNetwork::routes(std::span<const std::uint8_t> address,
                                                 bool same_host) {
  SimAddress theirs{};
  std::memcpy(&theirs, address.data(), sizeof theirs);
  std::vector<transport::Route> found;
  if (!same_host && theirs.for_other_hosts == 0) return found;
  while (wires_.lossy_routes && found.size() < 3 && wires_.chance.one_in(2)) {
    found.push_back({.place = theirs.rank, .port = wires_.chance.pick({works, refuses, swallows})});
  }
  found.push_back({.place = theirs.rank, .port = works});
  return found;
}

std::unique_ptr<transport::Connection> SimNetwork::dial(const transport::Route& route) {
  if (route.port == swallows) return std::make_unique<Connection>(*this, nullptr);
  SimNetwork* other = wires_.ranks[route.place];
  if (route.port == refuses || !other || !other->listening_) return nullptr;
  const auto there = new_pipe(rank_, route.place);
  const auto back = new_pipe(route.place, rank_);
  other->callers_.push_back(std::make_unique<Ends>(wires_, there, back));
  other->has_event = has_event = true;
  return std::make_unique<Connection>(*this, std::make_unique<Ends>(wires_, back, there));
}

std::unique_ptr<transport::Connection> SimNetwork::accept() {
  if (callers_.empty()) return nullptr;
  auto connection = std::make_unique<Connection>(*this, std::move(callers_.front()));
  callers_.pop_front();
  return connection;
}

std::unique_ptr<transport::Channel> SimNetwork::open_loop(transport::Reader& reader) {
  const auto pipe = new_pipe(rank_, rank_);
  return std::make_unique<Channel>(*this, std::make_unique<Ends>(wires_, pipe, pipe), reader);
}

bool SimNetwork::poll(transport::Effort) {
  bool happened = false;
  for (Channel* channel : channels_) happened |= channel->flush();
  burst_ = transport::Burst::none;
  for (Channel* channel : channels_) happened |= channel->read();
  return happened;
}

void SimNetwork::flush() {
  for (Channel* channel : channels_) channel->flush();
  burst_ = transport::Burst::none;
}

bool SimNetwork::arm() {
  armed_ = true;
  return false;
}

std::size_t SimNetwork::channels_to_others() const {
  return std::ranges::count_if(channels_, [](const Channel* one) { return !one->is_loop(); });
}

}  // namespace shoal::sim
