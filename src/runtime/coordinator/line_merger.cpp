#include "runtime/coordinator/line_merger.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto prompt_patience = 50ms;
constexpr auto floor_patience = 1s;
constexpr std::size_t block_bytes = 4 << 10;
constexpr std::size_t batch_bytes_max = 256 << 10;

}  // namespace

LineMerger::LineMerger(OutputSpec::Label label, std::uint32_t window_bytes)
    : label_(label), window_bytes_(window_bytes) {}

static std::uint64_t key_of(std::uint32_t index, control::Stream stream) {
  return std::uint64_t{index} << 8 | static_cast<std::uint8_t>(stream);
}

void LineMerger::add(const control::Output& output, Time now, std::optional<std::uint32_t> label) {
  const auto [entry, is_new] = sources_.try_emplace(key_of(output.index, output.stream));
  Source& source = entry->second;
  if (is_new) source.label = label.value_or(output.index);
  source.receipt.index = output.index;
  source.receipt.stream = output.stream;
  if (output.bytes.empty()) return release_tail(source, source.tail.size(), true);

  const std::size_t held = source.tail.size();
  source.tail += output.bytes;
  source.tail_cost += output.bytes.size() + control::output_overhead_bytes;
  if (const auto end = output.bytes.rfind('\n'); end != std::string::npos) {
    release_tail(source, held + end + 1, false);
  }
  if (source.tail.empty()) return;
  // Half a window here and a quarter in an unsent receipt still leave the daemon room to read.
  if (source.line_released || source.tail_cost >= window_bytes_ / 2) {
    return release_tail(source, source.tail.size(), false);
  }
  source.cut_by_buffer = output.bytes.size() % block_bytes == 0;
  if (source.cut_by_buffer) {
    set_deadline(source, now + floor_patience);
  } else if (!source.tail_deadline) {
    set_deadline(source, now + prompt_patience);
  }
}

void LineMerger::add_message(const std::string& line) {
  queue_.push_back({nullptr, line + '\n', 0, true});
}

void LineMerger::close() {
  for (auto& [key, source] : sources_) release_tail(source, source.tail.size(), true);
}

void LineMerger::release_tail(Source& source, std::size_t size, bool last) {
  if (size == 0 && !source.line_released) return;
  const std::uint32_t kept = source.tail.size() - size;
  source.line_released = !last && source.tail[size - 1] != '\n';
  std::string bytes = std::exchange(source.tail, source.tail.substr(size));
  bytes.resize(size);
  queue_.push_back({&source, std::move(bytes), source.tail_cost - kept, last});
  source.tail_cost = kept;
  set_deadline(source, std::nullopt);
}

void LineMerger::set_deadline(Source& source, std::optional<Time> deadline) {
  if (source.tail_deadline) tail_deadlines_.erase({*source.tail_deadline, &source});
  source.tail_deadline = deadline;
  if (deadline) tail_deadlines_.emplace(*deadline, &source);
}

LineMerger::Batch LineMerger::take(Time now) {
  while (!tail_deadlines_.empty() && tail_deadlines_.begin()->first <= now) {
    Source& source = *tail_deadlines_.begin()->second;
    // What a full stdio buffer cut off is no prompt, and its end comes only with the next block,
    // perhaps minutes later. A lone writer's goes out, in case its output is not text.
    if (source.cut_by_buffer && sources_.size() > 1) {
      set_deadline(source, std::nullopt);
    } else {
      release_tail(source, source.tail.size(), false);
    }
  }
  Batch batch;
  while (batch.bytes.size() < batch_bytes_max) {
    const auto piece = next_piece(now);
    if (piece == queue_.end()) break;
    write(*piece, now, batch);
    queue_.erase(piece);
  }
  if (queue_.empty()) forget_the_gone();
  return batch;
}

void LineMerger::forget(std::uint32_t index) {
  gone_.push_back(index);
  if (queue_.empty()) forget_the_gone();
}

void LineMerger::forget_the_gone() {
  std::erase_if(gone_, [this](std::uint32_t index) {
    bool forgotten = true;
    for (const control::Stream stream : {control::Stream::output, control::Stream::error}) {
      const auto entry = sources_.find(key_of(index, stream));
      if (entry == sources_.end()) continue;
      if (&entry->second == unfinished_ || !entry->second.tail.empty()) {
        forgotten = false;
      } else {
        sources_.erase(entry);
      }
    }
    return forgotten;
  });
}

std::deque<LineMerger::Piece>::iterator LineMerger::next_piece(Time now) {
  if (!floor_until_ || queue_.empty()) return queue_.begin();
  const auto piece = std::ranges::find(queue_, unfinished_, &Piece::source);
  if (piece != queue_.end() || now < *floor_until_) return piece;
  unfinished_->interrupted = true;
  floor_until_.reset();
  return queue_.begin();
}

void LineMerger::write(const Piece& piece, Time now, Batch& batch) {
  Source* source = piece.source;
  if (!piece.bytes.empty()) {
    const bool labelled = label_ != OutputSpec::Label::none;
    if (unfinished_ && unfinished_ != source && (labelled || !source)) batch.bytes += '\n';
    if (labelled && source) {
      write_labelled(piece, batch.bytes);
    } else {
      batch.bytes += piece.bytes;
    }
    unfinished_ = piece.bytes.back() == '\n' ? nullptr : source;
  }
  if (!source) return;

  if (!unfinished_ || piece.last || source->interrupted) {
    floor_until_.reset();
    if (!unfinished_ || piece.last) source->interrupted = false;
  } else if (!floor_until_ || piece.bytes.size() >= block_bytes) {
    floor_until_ = now + floor_patience;  // a long line that keeps coming keeps the floor
  }
  source->receipt.window_bytes += piece.cost;
  if (source->receipt.window_bytes >= window_bytes_ / 4) {
    batch.receipts.push_back(source->receipt);
    source->receipt.window_bytes = 0;
  }
}

void LineMerger::write_labelled(const Piece& piece, std::string& out) const {
  const control::OutputTaken& writer = piece.source->receipt;
  const char* stream = writer.stream == control::Stream::output ? "stdout" : "stderr";
  const std::uint32_t number = piece.source->label;
  const std::string who = control::is_candidate(number) ? "standby" : std::to_string(number);
  const std::string label =
      label_ == OutputSpec::Label::rank ? text("[{}] ", who) : text("[1,{}]<{}>: ", who, stream);
  for (std::size_t start = 0, end = 0; start < piece.bytes.size(); start = end) {
    end = std::min(piece.bytes.find('\n', start), piece.bytes.size() - 1) + 1;
    if (start > 0 || unfinished_ != piece.source) out += label;
    out.append(piece.bytes, start, end - start);
  }
}

std::optional<LineMerger::Time> LineMerger::deadline() const {
  std::optional<Time> first = queue_.empty() ? std::nullopt : floor_until_;
  if (!tail_deadlines_.empty()) {
    first = std::min(first.value_or(Time::max()), tail_deadlines_.begin()->first);
  }
  return first;
}

}  // namespace shoal::runtime
