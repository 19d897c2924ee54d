#include "launch/checked.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "abi/spelling.hpp"
#include "detail/format.hpp"
#include "driver/memory/pointer.hpp"
#include "driver/warning.hpp"
#include "image/malformed.hpp"
#include "image/ptx_lexer.hpp"

namespace gantry::detail {
namespace {

template <class T>
T read_as(const std::byte* bytes, std::size_t size = sizeof(T)) {
  T value{};
  std::memcpy(&value, bytes, std::min(size, sizeof value));
  return value;
}

std::string buffer_text(const Guards::GuardedBuffer& buffer) {
  return str_format("a buffer of {}, made at {}", counted(buffer.bytes, "byte"),
                    place_text(buffer.made_at));
}

bool holds_pointers(const Type& type) {
  if (type.kind == Kind::array) return holds_pointers(*type.element);
  return type.kind == Kind::pointer || std::ranges::any_of(fields(type), [](const Field& field) {
           return holds_pointers(*field.type);
         });
}

class CheckedLaunch {
 public:
  CheckedLaunch(const StreamOperation& call, const FunctionState& function, Signature signature,
                const void* const* arguments)
      : call_(call),
        function_(function),
        signature_(signature),
        arguments_(arguments),
        guards_(function.context.services.guards) {}

  void run(const std::function<void()>& launch) {
    const std::scoped_lock lock{guards_.mutex};
    call_.make_current();
    call_.wait();  // a fault of earlier work is not this kernel's
    for (std::size_t i = 0; i < signature_.size(); ++i)
      visit(*signature_[i], bytes_of(i), str_format("{}", i));
    launch();

    std::optional<Guards::Overrun> damage;
    try {
      damage = guards_.wait_and_scan(call_, addresses_);
    } catch (const DriverError& error) {
      const char* name = "an error";
      call_.api.cuGetErrorName(error.result(), &name);
      throw DriverError(
          str_format(
              "{} faulted with {} ({}); every GPU call will fail until the process starts again{}",
              function_.name, name, static_cast<int>(error.result()), arguments_text()),
          error.result(), error.operation(), call_.where);
    }
    if (damage)
      throw Error(str_format("{} wrote outside {}: {}{}", function_.name, owner_of(damage->buffer),
                             damage_text(*damage), arguments_text()),
                  call_.where);
  }

 private:
  [[nodiscard]] const std::byte* bytes_of(std::size_t index) const {
    return static_cast<const std::byte*>(arguments_[index]);
  }

  void visit(const Type& type, const std::byte* bytes, const std::string& path) {
    if (type.kind == Kind::pointer) return look_up(read_as<std::uint64_t>(bytes), path);
    if (!holds_pointers(type)) return;
    for (std::size_t i = 0; i < type.field_count; ++i)
      visit(*type.fields[i].type, bytes + type.fields[i].offset,
            str_format("{}.{}", path, field_label(type, i)));
    for (std::size_t i = 0; type.kind == Kind::array && i < type.size / type.element->size; ++i) {
      visit(*type.element, bytes + (i * type.element->size), str_format("{}[{}]", path, i));
    }
  }

  [[nodiscard]] bool device_knows(std::uint64_t address) const {
    return pointer_info(call_.api, address).buffer_id != 0;
  }

  void look_up(std::uint64_t address, const std::string& path) {
    if (address == 0) return;
    addresses_.push_back(address);
    paths_.push_back(path);
    call_.note_use(address);
    const auto known = guards_.find(address);
    if (known && known->is_freed) {
      throw ArgumentError(str_format("{}: argument {} points into freed memory: {}{}",
                                     function_.name, path, buffer_text(*known), arguments_text()),
                          call_.where);
    }
    if (known ? address - known->address <= known->bytes
              : device_knows(address) || device_knows(address - 1))
      return;

    const std::string reason = known ? str_format("just outside {}", buffer_text(*known))
                                     : "which the device does not know: it is host memory, freed "
                                       "memory, or biased for a halo";
    warn_once(call_.where, str_format("{}: argument {}", function_.name, path),
              str_format("is {:#x}, {}", address, reason));
  }

  [[nodiscard]] std::string owner_of(const Guards::GuardedBuffer& buffer) const {
    for (std::size_t i = 0; i < addresses_.size(); ++i) {
      if (addresses_[i] + Guards::size - buffer.address < buffer.bytes + (2 * Guards::size))
        return str_format("argument {}, {}", paths_[i], buffer_text(buffer));
    }
    return buffer_text(buffer) + ", which is none of its arguments";
  }

  static std::string damage_text(const Guards::Overrun& damage) {
    if (damage.first < 0)
      return str_format("from {} to {} bytes before its start", -damage.last, -damage.first);
    const auto end = static_cast<std::int64_t>(damage.buffer.bytes);
    return str_format("bytes {} to {} past its end", damage.first - end, damage.last - end);
  }

  [[nodiscard]] std::string value_text(const Type& type, const std::byte* bytes) const {
    constexpr std::size_t most = 12;
    const auto bits = read_as<std::uint64_t>(bytes, type.size);
    std::vector<std::string> parts;
    switch (type.kind) {
      case Kind::pointer: {
        if (bits == 0) return "null";
        const auto known = guards_.find(bits);
        if (!known) return str_format("{:#x}", bits);
        return str_format("{:#x} (byte {} of {})", bits,
                          static_cast<std::int64_t>(bits - known->address), known->bytes);
      }
      case Kind::floating:
        return type.size == 4 ? str_format("{}", read_as<float>(bytes))
                              : str_format("{}", read_as<double>(bytes));
      case Kind::signed_integer: {
        const std::size_t unused = 64 - (8 * std::min<std::size_t>(type.size, 8));
        return str_format("{}", static_cast<std::int64_t>(bits << unused) >> unused);
      }
      case Kind::record:
        for (const Field& field : fields(type))
          parts.push_back(str_format("{}{}{}", field.name, field.name.empty() ? "" : " = ",
                                     value_text(*field.type, bytes + field.offset)));
        return str_format("{{{}}}", join(parts, ", "));
      case Kind::array:
        for (std::size_t at = 0; at < type.size && parts.size() < most; at += type.element->size)
          parts.push_back(value_text(*type.element, bytes + at));
        return str_format("{{{}{}}}", join(parts, ", "),
                          type.size > most * type.element->size ? ", ..." : "");
      case Kind::opaque: return counted(type.size, "byte");
      default: return str_format("{}", bits);
    }
  }

  [[nodiscard]] std::string arguments_text() const {
    std::string lines;
    for (std::size_t i = 0; i < signature_.size(); ++i)
      lines += str_format("\n  {}  {} = {}", i, spelling(*signature_[i]),
                          value_text(*signature_[i], bytes_of(i)));
    return lines;
  }

  const StreamOperation& call_;
  const FunctionState& function_;
  Signature signature_;
  const void* const* arguments_;
  Guards& guards_;
  std::vector<std::uint64_t> addresses_;
  std::vector<std::string> paths_;  ///< of each of those: "2.rows[1]"
};

}  // namespace

bool uses_dynamic_shared(std::string_view ptx, std::string_view body) try {
  if (body.empty()) return false;
  std::set<std::string_view> arrays;
  for (PtxLexer lexer{ptx}; lexer.peek().kind != PtxToken::Class::end;) {
    if (lexer.peek() == "{") {
      lexer.take_block();
    } else if (lexer.take() == ".extern" && lexer.accept(".shared")) {
      while (lexer.peek().kind == PtxToken::Class::directive ||
             lexer.peek().kind == PtxToken::Class::number)
        lexer.take();
      arrays.insert(lexer.take().text);
    }
  }
  if (arrays.empty()) return false;
  for (PtxLexer lexer{body}; lexer.peek().kind != PtxToken::Class::end;) {
    if (arrays.contains(lexer.take().text)) return true;
  }
  return false;
} catch (const Malformed&) {
  return false;  // the driver has accepted it, and this is only for a warning
}

void launch_checked(const StreamOperation& call, const FunctionState& function, Signature signature,
                    const void* const* arguments, std::size_t shared_bytes,
                    const std::function<void()>& launch) {
  if (function.uses_dynamic_shared && shared_bytes == 0)
    warn_once(call.where, function.name, "uses dynamic shared memory, but shared_bytes is 0");
  CheckedLaunch{call, function, signature, arguments}.run(launch);
}

}  // namespace gantry::detail
