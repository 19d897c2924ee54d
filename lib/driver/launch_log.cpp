#include "driver/launch_log.hpp"

#include "detail/format.hpp"

namespace gantry::detail {

const char* LaunchLog::intern(std::string_view name) {
  const std::scoped_lock lock{mutex_};
  return names_.emplace(name).first->c_str();
}

std::string LaunchLog::recent() const {
  const std::uint64_t count = count_.load();
  if (count == 0) return "\n  Gantry has launched nothing in this context";
  std::string lines = "\n  the last launches in this context, newest first:";
  for (std::uint64_t age = 1; age <= count && age <= capacity; ++age) {
    const Record& record = records_[(count - age) % capacity];
    if (const char* kernel = record.kernel.load()) {
      const Where where = record.where.load();
      lines += str_format("\n    {}, from {}:{}", kernel, where.file_name(), where.line());
    }
  }
  return lines + "\n  CUDA_LAUNCH_BLOCKING=1 makes the faulting launch the one that throws";
}

}  // namespace gantry::detail
