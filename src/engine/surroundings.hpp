// What the engine needs from the process around it. The rank layer and the simulator implement it.
#pragma once

#include <string_view>

#include "base/clock.hpp"
#include "base/ids.hpp"

namespace shoal::engine {

class Surroundings {
 public:
  virtual Instant now() const = 0;
  // Has the control thread call Core::serve() at `when`. It replaces the earlier request.
  virtual void set_alarm(Instant when) = 0;
  // Asks the directory. The answer comes later, through Connector::learn().
  virtual void look_up(ProcessId process) = 0;
  virtual void warn(std::string_view message) = 0;
  // For a failure that leaves the engine unable to go on.
  [[noreturn]] virtual void end_job(std::string_view reason) = 0;

 protected:
  ~Surroundings() = default;
};

}  // namespace shoal::engine
