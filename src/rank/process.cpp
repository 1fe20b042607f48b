#include "rank/process.hpp"

#include "rank/member.hpp"

namespace shoal::rank {

Process::Process(engine::Gate& gate, mpi::ThreadLevel thread_level, Desk& desk,
                 void (*after_move)())
    : member_(std::make_unique<Member>(gate, thread_level, desk, after_move)) {}

Process::~Process() = default;

mpi::Instance& Process::instance() { return member_->instance(); }
void Process::finalize() { member_->finalize(); }
void Process::abort(int status, const std::string& reason) { member_->abort(status, reason); }

}  // namespace shoal::rank
