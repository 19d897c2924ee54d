#include "driver/warning.hpp"

#include <cstdio>
#include <mutex>
#include <set>

#include "detail/format.hpp"

namespace gantry::detail {

std::string place_text(Where where) { return str_format("{}:{}", where.file_name(), where.line()); }

void warn_once(Where where, std::string_view subject, std::string_view print_note) {
  static auto& mutex = *new std::mutex;
  static auto& warned = *new std::set<std::string>;
  const std::string start = str_format("{}: warning: {}", place_text(where), subject);
  if (const std::scoped_lock lock{mutex}; !warned.insert(start).second) return;
  static_cast<void>(std::fputs(str_format("{} {}\n", start, print_note).c_str(), stderr));
}

}  // namespace gantry::detail
