#include <algorithm>
#include <system_error>
#include <tuple>

#include "detail/format.hpp"
#include "image/arch.hpp"
#include "image/image_state.hpp"
#include "image/malformed.hpp"
#include "image/readers.hpp"
#include "os/os.hpp"

namespace gantry {
namespace detail {
namespace {

[[noreturn]] void refuse(const std::string& name, const Malformed& fault, Where where) {
  const std::string place = fault.line == 0 ? "" : text(":{}:{}", fault.line, fault.column);
  throw ImageError(text("{}{}: {}", name, place, fault.reason), fault.line, fault.column, where);
}

Image make_image(std::string name, std::string bytes, Where where) {
  return Access::make<Image>(
      std::make_shared<const ImageState>(std::move(name), std::move(bytes), where));
}

}  // namespace

ImageState::ImageState(std::string name, std::string bytes, Where where)
    : name_(std::move(name)), bytes_(std::move(bytes)), is_container_(is_fatbin(bytes_)) {
  try {
    if (is_container_) {
      payloads_ = list_fatbin(bytes_);
      unpacked_.resize(payloads_.size());
      return;
    }
    ImageEntry& entry = unpacked_.emplace_back(std::make_unique<Unpacked>())->entry;
    entry = is_elf(bytes_) ? read_cubin(bytes_) : read_ptx(bytes_);
    payloads_.push_back(
        {.format = entry.format, .arch = entry.arch, .is_64_bit = entry.address_size != 32});
  } catch (const Malformed& fault) {
    refuse(name_, fault, where);
  }
}

const ImageEntry& ImageState::entry(std::size_t index, Where where) const {
  if (index >= payloads_.size()) {
    throw ArgumentError(text("{}: there is no entry {} among {}", name_, index, payloads_.size()),
                        where);
  }
  const std::scoped_lock lock{mutex_};
  if (unpacked_[index]) return unpacked_[index]->entry;
  try {
    const Payload& payload = payloads_[index];
    auto unpacked = std::make_unique<Unpacked>();
    if (payload.format != Format::other) {
      std::string& code = unpacked->code = unpack(payload);
      unpacked->entry = payload.format == Format::cubin ? read_cubin(code) : read_ptx(code);
    }
    unpacked->entry.arch = payload.arch;
    unpacked_[index] = std::move(unpacked);
    return unpacked_[index]->entry;
  } catch (const Malformed& fault) {
    refuse(place(index), fault, where);
  }
}

const std::string& ImageState::code(std::size_t index, Where where) const {
  static_cast<void>(entry(index, where));
  return is_container_ ? unpacked_[index]->code : bytes_;
}

std::vector<std::size_t> ImageState::entries_for(Arch device) const {
  std::vector<std::size_t> usable;
  for (std::size_t i = 0; i < payloads_.size(); ++i) {
    if (runs_on(payloads_[i].format, payloads_[i].arch, device)) usable.push_back(i);
  }
  std::ranges::stable_sort(usable, std::greater{}, [&](std::size_t i) {
    const Payload& payload = payloads_[i];
    return std::tuple{payload.format == Format::cubin, payload.arch.number,
                      payload.arch.suffix == 'a', payload.arch.suffix == 'f'};
  });
  return usable;
}

std::string ImageState::summary(std::size_t index) const {
  const Payload& payload = payloads_[index];
  const char* format = payload.format == Format::ptx     ? "PTX"
                       : payload.format == Format::cubin ? "cubin"
                                                         : "link-time code";
  return text("{}{} {}", payload.is_64_bit ? "" : "32-bit ", payload.arch.name(), format);
}

std::string ImageState::summary() const {
  std::vector<std::string> kinds;
  for (std::size_t i = 0; i < payloads_.size(); ++i) {
    if (std::ranges::count(kinds, summary(i)) == 0) kinds.push_back(summary(i));
  }
  return listed(kinds);
}

std::string ImageState::place(std::size_t index, std::size_t line) const {
  return name_ + (is_container_ ? text(" ({})", summary(index)) : "") +
         (line != 0 ? text(":{}", line) : "");
}

}  // namespace detail

Image Image::from_file(const detail::Path& path, detail::Where where) {
  try {
    return detail::make_image(path.text, detail::os::read_file(path.text), where);
  } catch (const std::system_error& error) {
    throw ImageError(detail::text("{}: cannot read it: {}", path.text, error.code().message()), 0,
                     0, where);
  }
}

Image Image::from_memory(std::string_view bytes, std::string_view name, detail::Where where) {
  std::string copy = detail::os::buffer_for(bytes.size());
  copy.append(bytes);
  return detail::make_image(std::string(name), std::move(copy), where);
}

Image Image::from_memory(std::span<const std::byte> bytes, std::string_view name,
                         detail::Where where) {
  return from_memory(std::string_view{reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                     name, where);
}

Image Image::from_memory(std::span<const unsigned char> bytes, std::string_view name,
                         detail::Where where) {
  return from_memory(std::as_bytes(bytes), name, where);
}

std::string_view Image::name() const noexcept { return state_->name(); }

std::string_view Image::bytes() const noexcept { return state_->bytes(); }

std::size_t Image::entry_count() const noexcept { return state_->payloads().size(); }

const ImageEntry& Image::entry(std::size_t index, detail::Where where) const {
  return state_->entry(index, where);
}

}  // namespace gantry
