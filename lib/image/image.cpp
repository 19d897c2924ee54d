#include <algorithm>
#include <system_error>

#include "detail/format.hpp"
#include "image/arch.hpp"
#include "image/host_binary.hpp"
#include "image/image_state.hpp"
#include "image/malformed.hpp"
#include "image/readers.hpp"
#include "os/os.hpp"

namespace gantry {
namespace detail {
namespace {

[[noreturn]] void refuse(const std::string& name, const Malformed& fault, Where where) {
  const std::string place = fault.line == 0 ? "" : str_format(":{}:{}", fault.line, fault.column);
  throw ImageError(str_format("{}{}: {}", name, place, fault.reason), fault.line, fault.column,
                   where);
}

Image make_image(std::string name, std::string bytes, Where where,
                 const EvidenceHook& describer = {}) {
  return Access::make<Image>(
      std::make_shared<const ImageState>(std::move(name), std::move(bytes), where, "", describer));
}

/// Smaller files are copied, so that they can be rebuilt while an image of them lives.
constexpr std::size_t least_mapped = std::size_t{16} << 20U;

template <class Info>
std::vector<std::string> copy_names(const std::vector<Info>& declared) {
  std::vector<std::string> names;
  names.reserve(declared.size());
  for (const Info& info : declared) names.emplace_back(info.name);
  return names;
}

void read_notes(std::string_view code, const EvidenceHook& describer, ImageState::Unpacked& into) {
  // A fatbin pads its entries.
  into.source = SourceNotes::read(code.substr(0, code.find_last_not_of('\0') + 1));
  if (into.source) {
    // These held the answers from which the notes were made.
    std::erase_if(into.entry.variables, [](const VariableInfo& variable) {
      return variable.name.starts_with("_ZN14__gantry_probe");
    });
  }
  if (describer) describer(code, into.entry, into.source);
}

}  // namespace

ImageState::ImageState(std::string name, std::string bytes, Where where, std::string warnings,
                       EvidenceHook describer)
    : name_(std::move(name)),
      warnings_(std::move(warnings)),
      describer_(std::move(describer)),
      copy_(std::move(bytes)),
      bytes_(copy_) {
  list(where);
}

ImageState::ImageState(std::string name, os::Mapping mapping, Where where, EvidenceHook describer)
    : name_(std::move(name)),
      describer_(std::move(describer)),
      mapping_(std::move(mapping.owner)),
      bytes_(mapping.bytes) {
  list(where);
  if (mapping_) os::release_pages(bytes_);
}

void ImageState::list(Where where) {
  try {
    if (is_fatbin(bytes_)) {
      list_fatbins(bytes_, payloads_);
      if (payloads_.empty()) throw Malformed{"it is a fatbin with no entries"};
    } else if (is_host_binary(bytes_)) {
      payloads_ = list_host_binary(bytes_);
    } else {
      return read_alone();
    }
    is_container_ = true;
    slots_.resize(payloads_.size());
  } catch (const Malformed& fault) {
    refuse(name_, fault, where);
  }
}

void ImageState::read_alone() {
  if (mapping_) {
    copy_ = os::buffer_for(bytes_.size());
    copy_.append(bytes_);
    mapping_.reset();
  }
  Unpacked& alone = *(slots_.emplace_back().unpacked = std::make_unique<Unpacked>());
  const ImageEntry& entry = alone.entry = is_elf(copy_) ? read_cubin(copy_) : read_ptx(copy_);
  bytes_ = copy_;
  read_notes(bytes_, describer_, alone);
  payloads_.push_back(
      {.format = entry.format, .arch = entry.arch, .is_64_bit = entry.address_size != 32});
}

const ImageEntry& ImageState::read(std::size_t index, Unpacked& into, Where where) const {
  if (!is_container_) return slots_[index].unpacked->entry;
  try {
    const Payload& payload = payloads_[index];
    into.entry = {};
    into.source = nullptr;
    if (payload.format != Format::other) {
      unpack(payload, into.code);
      if (mapping_) os::release_pages(payload.bytes);
      into.entry = payload.format == Format::cubin ? read_cubin(into.code) : read_ptx(into.code);
      read_notes(into.code, describer_, into);
    }
    into.entry.arch = payload.arch;
    return into.entry;
  } catch (const Malformed& fault) {
    refuse(place(index), fault, where);
  }
}

const ImageEntry& ImageState::entry(std::size_t index, Where where) const {
  if (index >= payloads_.size()) {
    throw ArgumentError(
        str_format("{}: there is no entry {} among {}", name_, index, payloads_.size()), where);
  }
  const std::scoped_lock lock{mutex_};
  std::unique_ptr<Unpacked>& kept = slots_[index].unpacked;
  if (!kept) {
    auto unpacked = std::make_unique<Unpacked>();
    read(index, *unpacked, where);
    kept = std::move(unpacked);
  }
  return kept->entry;
}

const ImageState::Names& ImageState::names(std::size_t index, Where where) const {
  std::unique_ptr<Names>& kept = slots_[index].names;
  if (const std::scoped_lock lock{mutex_}; kept) return *kept;
  // The entries of a lone fatbin are few, and likely to have what is looked for.
  Unpacked passing;
  const ImageEntry& contents =
      payloads_.back().fatbin == 0 ? entry(index, where) : read(index, passing, where);
  auto found =
      std::make_unique<Names>(Names{copy_names(contents.kernels), copy_names(contents.variables)});
  const std::scoped_lock lock{mutex_};
  if (!kept) kept = std::move(found);
  return *kept;
}

const SourceNotes* ImageState::source(std::size_t index, Where where) const {
  static_cast<void>(entry(index, where));
  return slots_[index].unpacked->source.get();
}

const std::string& ImageState::code(std::size_t index, Where where) const {
  static_cast<void>(entry(index, where));
  return is_container_ ? slots_[index].unpacked->code : copy_;
}

EntryRank rank_of(const Payload& payload) {
  return {!payload.relocatable, payload.format == Format::cubin, payload.arch.number,
          payload.arch.suffix == 'a', payload.arch.suffix == 'f'};
}

std::vector<std::size_t> ImageState::entries_for(Arch device) const {
  std::vector<std::size_t> usable;
  for (std::size_t i = 0; i < payloads_.size(); ++i) {
    if (runs_on(payloads_[i].format, payloads_[i].arch, device)) usable.push_back(i);
  }
  std::ranges::sort(usable, std::greater{},
                    [&](std::size_t i) { return std::pair{rank_of(payloads_[i]), ~i}; });
  return usable;
}

std::vector<std::size_t> ImageState::best_entries_for(Arch device) const {
  std::vector<std::size_t> best = entries_for(device);
  // Objects and archives are not linked yet, so there the linker's input is all there is.
  const bool linked =
      !best.empty() && !payloads_[best.front()].relocatable && payloads_.front().member.empty();
  std::vector<bool> served(next_fatbin(payloads_));
  std::erase_if(best, [&](std::size_t i) {
    if (served[payloads_[i].fatbin] || (linked && payloads_[i].relocatable)) return true;
    served[payloads_[i].fatbin] = true;
    return false;
  });
  return best;
}

std::string ImageState::summary(std::size_t index) const {
  const Payload& payload = payloads_[index];
  const char* format = payload.is_lto ? "LTO IR" : "code of an unknown kind";
  if (payload.format == Format::ptx) format = "PTX";
  if (payload.format == Format::cubin) format = "cubin";
  return str_format("{}{} {}", payload.is_64_bit ? "" : "32-bit ", payload.arch.name(), format);
}

std::string ImageState::summary() const {
  std::vector<std::string> kinds;
  for (std::size_t i = 0; i < payloads_.size(); ++i) {
    if (std::ranges::count(kinds, summary(i)) == 0) kinds.push_back(summary(i));
  }
  return listed(kinds);
}

std::string ImageState::place(std::size_t index, std::size_t line) const {
  const Payload& payload = payloads_[index];
  std::string part;
  if (!payload.member.empty()) {
    part = printable(payload.member) + ", ";
  } else if (payloads_.back().fatbin != 0) {
    part = str_format("fatbin {}, ", payload.fatbin);
  }
  return name_ + (is_container_ ? str_format(" ({}{})", part, summary(index)) : "") +
         (line != 0 ? str_format(":{}", line) : "");
}

Image image_from_file(const std::string& path, const EvidenceHook& describer, Where where) try {
  if (auto mapping = os::map_file(path, least_mapped)) {
    return Access::make<Image>(
        std::make_shared<const ImageState>(path, std::move(*mapping), where, describer));
  }
  return make_image(path, os::read_file(path), where, describer);
} catch (const std::system_error& error) {
  throw ImageError(str_format("{}: cannot read it: {}", path, error.code().message()), 0, 0, where);
}

}  // namespace detail

Image Image::from_file(const detail::Path& path, detail::Where where) {
  return detail::image_from_file(path.text, {}, where);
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

std::string_view Image::name() const noexcept {
  return *this ? state_->name() : std::string_view{""};
}

std::string_view Image::bytes() const noexcept {
  return *this ? state_->bytes() : std::string_view{""};
}

std::string_view Image::warnings() const noexcept {
  return *this ? state_->warnings() : std::string_view{""};
}

std::size_t Image::entry_count() const noexcept { return *this ? state_->payloads().size() : 0; }

const ImageEntry& Image::entry(std::size_t index, detail::Where where) const {
  return state_.require("image", where).entry(index, where);
}

}  // namespace gantry
