#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <gantry/image/image.hpp>

#include "image/fatbin.hpp"

namespace gantry::detail {

class ImageState {
 public:
  ImageState(std::string name, std::string bytes, Where where);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] const std::vector<Payload>& payloads() const { return payloads_; }

  [[nodiscard]] const ImageEntry& entry(std::size_t index, Where where) const;

  /// What the driver loads for an entry. A NUL follows it.
  [[nodiscard]] const std::string& code(std::size_t index, Where where) const;

  /// The entries that a GPU can load, best first: the newest cubin, down to the oldest PTX.
  [[nodiscard]] std::vector<std::size_t> entries_for(Arch device) const;

  /// "sm_90 cubin".
  [[nodiscard]] std::string summary(std::size_t index) const;

  /// What the image holds, as in "sm_80 cubin and sm_90 PTX".
  [[nodiscard]] std::string summary() const;

  /// Where something is, for messages: "k.ptx:21", or "k.fatbin (sm_90 PTX):21". Line 0 is none.
  [[nodiscard]] std::string place(std::size_t index, std::size_t line = 0) const;

 private:
  struct Unpacked {
    std::string code;
    ImageEntry entry;
  };

  std::string name_;
  std::string bytes_;
  bool is_container_;
  std::vector<Payload> payloads_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Unpacked>> unpacked_;
};

}  // namespace gantry::detail
