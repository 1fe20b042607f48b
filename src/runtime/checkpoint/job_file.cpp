// The file is a row of control frames: the job, and then one for each rank, because a frame's size
// has a limit.
#include "runtime/checkpoint/job_file.hpp"

#include "control/archive.hpp"
#include "runtime/job_fields.hpp"

namespace shoal::runtime::checkpoint {
namespace {

using control::append_record;
using control::take_record;

// Hosts, the launcher and the timeout belong to one run, and are not kept.
struct JobRecord {
  JobSpec spec;
  SavedJob saved;  // without its ranks
  std::int64_t stdin_rank = -1;
  std::int64_t period_ms = 0;
};

struct RankRecord {
  std::uint32_t application = 0;
  SavedRank saved;
};

void fields(control::Archive& archive, JobRecord& job) {
  JobSpec& spec = job.spec;
  archive(job.saved.id, job.stdin_rank, job.period_ms, spec.name, spec.applications,
          spec.environment, spec.universe_size, spec.binding, spec.output.label,
          spec.output.file_prefix, spec.stdin_to_all, spec.on_failure, spec.checkpoints.folder,
          spec.checkpoints.signal);
  SavedJob& saved = job.saved;
  bool is_malleable = saved.malleable.has_value();
  archive(spec.standbys, saved.next_index, saved.ports.open, saved.ports.names, is_malleable);
  if (!is_malleable) return;
  Malleable& malleable = saved.malleable ? *saved.malleable : saved.malleable.emplace();
  archive(malleable.least, malleable.most, malleable.work);
}

void fields(control::Archive& archive, RankRecord& rank) {
  SavedRank& saved = rank.saved;
  archive(rank.application, saved.image.file, saved.image.bytes, saved.image.checksum,
          saved.input.bytes, saved.input.ended, saved.companions, saved.index, saved.world,
          saved.application_number, saved.retiring);
}

}  // namespace

std::string format_job_file(const JobSpec& spec, const SavedJob& saved) {
  JobRecord job{spec, saved};
  if (spec.stdin_rank) job.stdin_rank = *spec.stdin_rank;
  if (spec.checkpoints.period) job.period_ms = spec.checkpoints.period->count();
  std::string bytes;
  append_record(bytes, job);
  for (std::size_t index = 0; index < saved.ranks.size(); ++index) {
    append_record(bytes, RankRecord{spec.ranks.at(index).application, saved.ranks[index]});
  }
  return bytes;
}

JobSpec parse_job_file(std::string_view bytes) {
  std::string_view rest = bytes;
  JobRecord job = take_record<JobRecord>(rest);
  JobSpec spec = std::move(job.spec);
  spec.stdin_rank.reset();
  if (job.stdin_rank >= 0) spec.stdin_rank = job.stdin_rank;
  if (job.period_ms > 0) spec.checkpoints.period = std::chrono::milliseconds(job.period_ms);
  SavedJob& saved = spec.restart.emplace(std::move(job.saved));
  while (!rest.empty()) {
    RankRecord rank = take_record<RankRecord>(rest);
    control::Archive::require(rank.application < spec.applications.size());
    spec.ranks.push_back({rank.application, {}});
    saved.ranks.push_back(std::move(rank.saved));
  }
  return spec;
}

Contents write_job_file(const Path& path, const JobSpec& spec, const SavedJob& saved) {
  NewFile file(path);
  file.write(format_job_file(spec, saved));
  return file.finish();
}

JobSpec read_job_file(const Path& path, const Contents& expected) {
  std::string bytes;
  open_whole_file(path, expected, [&](std::string_view piece) { bytes += piece; });
  JobSpec spec = parse_job_file(bytes);
  spec.restart->folder = path.parent_path();
  return spec;
}

}  // namespace shoal::runtime::checkpoint
