#include "rank/process.hpp"

#include "rank/member.hpp"

namespace shoal::rank {

Process::Process(engine::Gate& gate, Calls& calls, mpi::ThreadLevel thread_level, Desk& desk,
                 void (*after_move)())
    : member_(std::make_unique<Member>(gate, calls, thread_level, desk, after_move)) {}

Process::~Process() = default;

mpi::Instance& Process::instance() { return member_->instance(); }
bool Process::has_coordinator() const { return member_->has_coordinator(); }
void Process::meet_parents() { member_->meet_parents(); }
void Process::set_recording(bool recording) { member_->set_recording(recording); }
bool Process::wants_handover() const { return member_->wants_handover(); }
Inheritance* Process::inheritance() { return member_->inheritance(); }

void Process::hand_over(std::string_view state, const char* obstacle) {
  member_->hand_over(state, obstacle);
}

void Process::finalize() { member_->finalize(); }
void Process::abort(control::Abort abort) { member_->abort(std::move(abort)); }

}  // namespace shoal::rank
