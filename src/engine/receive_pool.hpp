// Where unmatched payloads wait.
//
// Payloads are laid one after another in the pool's buffers, and a buffer is free again when all of
// its payloads are. When no buffer is free the pool grows by its setting; when it may not, the
// payload goes to the heap. So the pool can be neither exhausted nor waited for, and its settings
// change only speed. How much is stored at all is a matter of credit: see flow_control.hpp.
#pragma once

#include <cstddef>
#include <vector>

#include "base/mapping.hpp"
#include "base/settings.hpp"
#include "transport/channel.hpp"

namespace shoal::engine {

class ReceivePool : public transport::BufferPool {
 public:
  static constexpr std::size_t buffer_bytes = 64 << 10;

  struct Payload {
    std::byte* data = nullptr;
    bool pooled = false;
  };

  explicit ReceivePool(const Settings& settings);

  Payload allocate(std::size_t bytes);
  void free(Payload payload, std::size_t bytes);

  // It lends at most a quarter of its starting size.
  transport::Room lend() override;
  void take_back(transport::Room buffer) override;

  // Returns to its starting size as far as buffers are free, and gives their pages back.
  void shrink();

  std::size_t buffers() const { return buffers_; }
  std::size_t free_buffers() const { return free_.size(); }

 private:
  // At the start of each buffer that is in use.
  struct Header {
    std::size_t payloads = 0;
  };
  struct Segment {
    Mapping memory;
    std::byte* first;  // aligned, so that a payload's address gives its buffer's
    std::size_t buffers;
  };

  static Header& header_of(std::byte* payload);
  void add_segment(std::size_t buffers);
  bool may_grow() const;
  bool open_next_buffer();

  std::size_t starting_buffers_;
  std::size_t growth_buffers_;
  std::size_t bytes_max_;
  std::vector<Segment> segments_;
  std::vector<std::byte*> free_;  // last in, first out, for the sake of the cache
  std::size_t buffers_ = 0;
  std::size_t lent_buffers_ = 0;
  std::size_t pooled_bytes_ = 0;
  std::byte* open_ = nullptr;
  std::size_t open_used_ = 0;
};

}  // namespace shoal::engine
