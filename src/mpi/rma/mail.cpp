#include "mpi/rma/mail.hpp"

#include "mpi/p2p/route.hpp"

namespace shoal::mpi::rma {

constexpr std::size_t spare_parcels_max = 8;

Mail::~Mail() = default;

Parcel& Mail::take(Count bytes) {
  if (spare_.empty()) spare_.push_back(std::make_unique<Parcel>());
  Parcel& parcel = *spare_.back();
  if (parcel.capacity_bytes < bytes) {
    parcel.memory = std::make_unique_for_overwrite<std::byte[]>(bytes);
    parcel.capacity_bytes = bytes;
  }
  Parcel* const taken = spare_.back().release();
  spare_.pop_back();
  return *taken;
}

void Mail::give_back(Parcel& parcel) {
  std::unique_ptr<Parcel> owned(&parcel);
  parcel.errand = {};
  if (spare_.size() < spare_parcels_max) spare_.push_back(std::move(owned));
}

void Mail::receive(engine::Transfer& transfer, int from, Tag tag, const Buffer& buffer) const {
  const Route route = route_from(from, static_cast<int>(tag), comm);
  engine.receive(transfer, route.peer, route.envelope, buffer);
}

}  // namespace shoal::mpi::rma
