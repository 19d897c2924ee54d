#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "detail/format.hpp"
#include "image/malformed.hpp"

namespace gantry::detail {

/// Bounds-checked, little-endian reading of one named part of a binary file.
class Bytes {
 public:
  Bytes(std::string_view data, std::string_view what) : data_(data), what_(what) {}

  [[nodiscard]] std::string_view data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return data_.size(); }

  [[nodiscard]] Bytes part(std::uint64_t offset, std::uint64_t size, std::string_view what) const {
    if (offset > data_.size() || size > data_.size() - offset) {
      throw Malformed{str_format("it is cut short or corrupt: {} lies outside {}", what, what_)};
    }
    return {data_.substr(static_cast<std::size_t>(offset), static_cast<std::size_t>(size)), what};
  }

  template <class T>
  [[nodiscard]] T at(std::uint64_t offset) const {
    T value;
    std::memcpy(&value, part(offset, sizeof value, "a field").data_.data(), sizeof value);
    return value;
  }

  /// The NUL-terminated string that starts at `offset`.
  [[nodiscard]] std::string_view string_at(std::uint64_t offset) const {
    const auto start = static_cast<std::size_t>(offset);
    const std::size_t end = offset < size() ? data_.find('\0', start) : std::string_view::npos;
    const std::string_view name = part(offset, end - start, "a name").data_;
    if (name.size() > longest_name) throw Malformed{name_too_long(name.size())};
    return name;
  }

 private:
  std::string_view data_;
  std::string_view what_;
};

/// The parts of a corrupt file may overlap, so that reading each would take quadratic time.
class Budget {
 public:
  Budget(std::uint64_t bytes, const char* fault) : left_(bytes), fault_(fault) {}

  void spend(std::uint64_t bytes) {
    if (bytes > left_) throw Malformed{str_format("it is corrupt: {}", fault_)};
    left_ -= bytes;
  }

 private:
  std::uint64_t left_;
  const char* fault_;
};

}  // namespace gantry::detail
