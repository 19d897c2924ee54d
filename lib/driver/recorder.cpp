#include "driver/recorder.hpp"

#include "detail/format.hpp"

namespace gantry::detail {

void Recorder::refuse_context(const ContextState& other, std::string_view subject,
                              Where where) const {
  throw ArgumentError(
      str_format("{} belongs to another context, on {}, than the batch's stream, on {}", subject,
                 other.device_text, context.device_text),
      where);
}

}  // namespace gantry::detail
