#include "runtime/coordinator/command_server.hpp"
namespace shoal::runtime {
std::unique_ptr<CommandServer> CommandServer::create(EventLoop&, const JobSpec&, JobView&) {
  struct None final : CommandServer {
    void operation_advanced(control::OperationId, const char*, std::uint64_t) override {}
    void operation_ended(control::OperationId, const control::Outcome&) override {}
    void happened(const Event&) override {}
    void rank_answered(std::uint32_t, const control::Standing&) override {}
  };
  return std::make_unique<None>();
}
}  // namespace shoal::runtime
