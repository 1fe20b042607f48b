// A send introduces itself once, under the program's tag, and names a tag of its own. Under that
// one, each stretch that becomes ready travels as two messages: where it lies, and its data. A
// receive takes stretches until it has all the bytes, so those of the next round wait unmatched.
// A round with no bytes at all has one empty stretch.
#include "mpi/p2p/partitioned.hpp"

#include <algorithm>
#include <list>

#include "datatype/counting.hpp"
#include "mpi/p2p/route.hpp"
#include "mpi/p2p/state.hpp"

namespace shoal::mpi {
namespace {

struct Introduction {
  Count bytes = 0;
  Count tag = 0;
};

// Of the packed stream.
struct Stretch {
  Count offset = 0;
  Count bytes = 0;
};

template <class Record>
Buffer bytes_of_record(const Record& record) {
  return datatype::plain_bytes(&record, sizeof record);
}

class PartitionedRequest : public Request, protected engine::Observer {
 protected:
  struct Parcel : engine::Transfer {
    enum class Content : std::uint8_t { introduction, stretch, data };

    Content content = Content::data;
    Stretch stretch;
    std::vector<std::byte> staging;  // for a stretch that ends inside an element
    std::list<Parcel>::iterator place;
  };

  PartitionedRequest(const Buffer& partition, int partitions, int partner, Communicator& comm)
      : whole_{partition.base, 0, partition.type},
        partitions_(partitions),
        partition_bytes_(partition.bytes()),
        partner_(partner),
        type_(partition.type) {
    if (__builtin_mul_overflow(partition.count, partitions, &whole_.count)) {
      fail(ErrorClass::count, "{} partitions of {} elements are too many", partitions,
           partition.count);
    }
    datatype::packed_size(whole_.count, *whole_.type);
    communicator_ = &comm;
    persistent_ = true;
    state_ = State::inactive;
  }

  void check_partition(int partition) const {
    if (partition >= 0 && partition < partitions_) return;
    fail(ErrorClass::arg, "there is no partition {} among {}", partition, partitions_);
  }

  // Whole elements.
  Buffer part(Stretch stretch) const {
    if (stretch.bytes == 0) return {};
    const Count start = stretch.offset / type_->size() * type_->extent();
    return {reinterpret_cast<void*>(reinterpret_cast<Count>(whole_.base) + start),
            stretch.bytes / type_->size(), whole_.type};
  }

  Parcel& new_parcel(Parcel::Content content, Stretch stretch = {}) {
    Parcel& parcel = parcels_.emplace_back();
    parcel.place = std::prev(parcels_.end());
    parcel.content = content;
    parcel.stretch = stretch;
    under_way_ = this;
    return parcel;
  }
  // Says whether the parcel has ended already. If not, transfer_done() follows.
  bool ends_at_once(Parcel& parcel) {
    if (!parcel.done()) parcel.observer = this;
    return parcel.done();
  }
  void retire(Parcel& parcel) {
    if (error_ == ErrorClass::success) error_ = parcel.status.error;
    parcels_.erase(parcel.place);
  }
  bool is_idle() const { return parcels_.empty(); }
  // It may destroy the request.
  void let_go_if_idle() {
    if (is_idle()) const Ref<Request> perhaps_last = std::move(under_way_);
  }

  Buffer whole_;
  const int partitions_;
  const Count partition_bytes_;
  const int partner_;
  Introduction introduction_;
  ErrorClass error_ = ErrorClass::success;

 private:
  const Ref<const datatype::Datatype> type_;
  std::list<Parcel> parcels_;
  Ref<Request> under_way_;
};

class PartitionedSend final : public PartitionedRequest {
 public:
  PartitionedSend(const Buffer& partition, int partitions, int destination, Communicator& comm)
      : PartitionedRequest(partition, partitions, destination, comm) {}

  void introduce(int tag) {
    // The program's tags are not negative, and the wildcard is -2.
    const std::uint32_t number = communicator_->instance().point_to_point->partitioned_sends++;
    introduction_ = {whole_.bytes(), -3 - Count{number % (1U << 30)}};
    if (partner_ == proc_null) return;
    post(new_parcel(Parcel::Content::introduction), tag, bytes_of_record(introduction_));
    settle();
  }

  void start() override {
    ready_.assign(partitions_, false);
    unready_ = partitions_;
    state_ = State::active;
    if (unready_ == 0) send_stretch({});
    settle();
  }

  void mark(int first, int last) {
    if (state_ != State::active) {
      fail(ErrorClass::request, "the request has not been started, or all of it is ready already");
    }
    check_partition(first);
    check_partition(last);
    if (last < first) fail(ErrorClass::arg, "partition {} comes before {}", last, first);
    for (int partition = first; partition <= last; ++partition) {
      if (ready_[partition]) fail(ErrorClass::arg, "partition {} is ready already", partition);
    }
    std::fill(ready_.begin() + first, ready_.begin() + last + 1, true);
    unready_ -= last - first + 1;
    const Stretch stretch{first * partition_bytes_, (last - first + 1) * partition_bytes_};
    if (stretch.bytes > 0 || unready_ == 0) send_stretch(stretch);
    communicator_->engine().notify();
    settle();
  }

 private:
  void send_stretch(Stretch stretch) {
    if (partner_ == proc_null) return;
    const auto tag = static_cast<int>(introduction_.tag);
    Parcel& head = new_parcel(Parcel::Content::stretch, stretch);
    post(head, tag, bytes_of_record(head.stretch));
    post(new_parcel(Parcel::Content::data), tag, part(stretch));
  }
  void post(Parcel& parcel, int tag, const Buffer& buffer) {
    const Communicator& comm = *communicator_;
    comm.engine().send(parcel, comm.peer(partner_),
                       {comm.send_context(partner_, Traffic::partitioned), comm.rank(), tag},
                       buffer);
    if (ends_at_once(parcel)) retire(parcel);
  }
  void transfer_done(engine::Transfer& transfer) override {
    retire(static_cast<Parcel&>(transfer));
    settle();
  }
  void settle() {
    if (state_ == State::active && unready_ == 0 && is_idle()) complete({.error = error_});
    let_go_if_idle();
  }

  std::vector<bool> ready_;
  int unready_ = 0;
};

class PartitionedReceive final : public PartitionedRequest {
 public:
  PartitionedReceive(const Buffer& partition, int partitions, int source, int tag,
                     Communicator& comm)
      : PartitionedRequest(partition, partitions, source, comm), tag_(tag) {}

  void await_introduction() {
    if (partner_ == proc_null) return;
    post(new_parcel(Parcel::Content::introduction), tag_, bytes_of_record(introduction_));
    go_on();
  }

  void start() override {
    if (partner_ == proc_null) return complete(proc_null_status);
    missing_bytes_.assign(partitions_, partition_bytes_);
    announced_bytes_ = 0;
    has_heard_ = false;
    state_ = State::active;
    go_on();
  }

  bool has_arrived(int partition) {
    check_partition(partition);
    const auto is_there = [&] {
      return state_ != State::active || (partition_bytes_ > 0 && missing_bytes_[partition] == 0);
    };
    if (!is_there()) communicator_->engine().poll();
    return is_there();
  }

 private:
  void post(Parcel& parcel, int tag, const Buffer& buffer) {
    const Communicator& comm = *communicator_;
    listening_ |= parcel.content != Parcel::Content::data;
    comm.engine().receive(parcel, &comm.peer(partner_),
                          {comm.receive_context(Traffic::partitioned), partner_, tag}, buffer);
    if (ends_at_once(parcel)) take(parcel);
  }
  void transfer_done(engine::Transfer& transfer) override {
    take(static_cast<Parcel&>(transfer));
    go_on();
  }

  void take(Parcel& parcel) {
    listening_ &= parcel.content == Parcel::Content::data;
    if (parcel.status.error == ErrorClass::success) {
      if (parcel.content == Parcel::Content::stretch) receive_data(parcel.stretch);
      if (parcel.content == Parcel::Content::data) count_arrival(parcel);
    }
    retire(parcel);
  }

  void receive_data(Stretch stretch) {
    announced_bytes_ += stretch.bytes;
    has_heard_ = true;
    const auto tag = static_cast<int>(introduction_.tag);
    Parcel& parcel = new_parcel(Parcel::Content::data, stretch);
    if (whole_.is_contiguous()) {
      return post(parcel, tag, {whole_.first_byte() + stretch.offset, stretch.bytes});
    }
    const Count element_bytes = whole_.type->size();
    if (stretch.offset % element_bytes == 0 && stretch.bytes % element_bytes == 0) {
      return post(parcel, tag, part(stretch));
    }
    parcel.staging.resize(stretch.bytes);
    post(parcel, tag, {parcel.staging.data(), stretch.bytes});
  }

  void count_arrival(const Parcel& parcel) {
    const auto [offset, bytes] = parcel.stretch;
    if (!parcel.staging.empty()) datatype::unpack(whole_, offset, parcel.staging.data(), bytes);
    for (Count at = offset; at < offset + bytes;) {
      const Count partition = at / partition_bytes_;
      const Count end = std::min((partition + 1) * partition_bytes_, offset + bytes);
      missing_bytes_[partition] -= end - std::exchange(at, end);
    }
  }

  void go_on() {
    const auto may_listen = [&] {
      return state_ == State::active && !listening_ && error_ == ErrorClass::success;
    };
    if (may_listen() && introduction_.bytes > whole_.bytes()) error_ = ErrorClass::truncate;
    while (may_listen() && (!has_heard_ || announced_bytes_ < introduction_.bytes)) {
      Parcel& head = new_parcel(Parcel::Content::stretch);
      post(head, static_cast<int>(introduction_.tag), bytes_of_record(head.stretch));
    }
    if (state_ == State::active && is_idle()) complete({partner_, tag_, announced_bytes_, error_});
    let_go_if_idle();
  }

  const int tag_;
  bool listening_ = false;  // for the introduction or the next stretch
  bool has_heard_ = false;  // of a stretch in this round
  Count announced_bytes_ = 0;
  std::vector<Count> missing_bytes_;  // by partition
};

PartitionedSend& as_partitioned_send(Request& request) {
  auto* send = dynamic_cast<PartitionedSend*>(&request);
  if (!send) fail(ErrorClass::request, "the request is not from MPI_Psend_init");
  return *send;
}

}  // namespace

Ref<Request> partitioned_send_init(const Buffer& partition, int partitions, int destination,
                                   int tag, Communicator& comm) {
  const auto request = make_ref<PartitionedSend>(partition, partitions, destination, comm);
  request->introduce(tag);
  return request;
}

Ref<Request> partitioned_receive_init(const Buffer& partition, int partitions, int source, int tag,
                                      Communicator& comm) {
  const auto request = make_ref<PartitionedReceive>(partition, partitions, source, tag, comm);
  request->await_introduction();
  return request;
}

void mark_ready(Request& request, int first, int last) {
  as_partitioned_send(request).mark(first, last);
}

void mark_ready(Request& request, std::span<const int> partitions) {
  PartitionedSend& send = as_partitioned_send(request);
  for (const int partition : partitions) send.mark(partition, partition);
}

bool has_arrived(Request& request, int partition) {
  const Ref<PartitionedReceive> receive = dynamic_cast<PartitionedReceive*>(&request);
  if (!receive) fail(ErrorClass::request, "the request is not from MPI_Precv_init");
  return receive->has_arrived(partition);
}

}  // namespace shoal::mpi
