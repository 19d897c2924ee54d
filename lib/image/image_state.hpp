#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include <gantry/image/image.hpp>

#include "image/fatbin.hpp"
#include "image/source_notes.hpp"
#include "os/os.hpp"

namespace gantry::detail {

/// Of two entries that a GPU can load, it should get the one with more.
using EntryRank = std::tuple<bool, bool, int, bool, bool>;
EntryRank rank_of(const Payload& payload);

class ImageIndex;

/// Adds evidence from elsewhere to the notes of an entry that has just been read, making them if
/// they are null. It may throw `Malformed`, and threads call it in parallel.
using EvidenceHook = std::function<void(std::string_view code, const ImageEntry& entry,
                                        std::shared_ptr<SourceNotes>& notes)>;

/// As `Image::from_file`.
Image image_from_file(const std::string& path, const EvidenceHook& describer, Where where);

class ImageState {
 public:
  struct Unpacked {
    std::string code;
    ImageEntry entry;
    std::shared_ptr<SourceNotes> source;
  };

  struct Names {
    std::vector<std::string> kernels;
    std::vector<std::string> variables;
  };

  ImageState(std::string name, std::string bytes, Where where, std::string warnings = {},
             EvidenceHook describer = {});
  ImageState(std::string name, os::Mapping mapping, Where where, EvidenceHook describer);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& warnings() const { return warnings_; }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] const std::vector<Payload>& payloads() const { return payloads_; }
  [[nodiscard]] bool is_container() const { return is_container_; }

  /// The notes of an entry. Null unless Gantry compiled it, or a describer made them.
  [[nodiscard]] const SourceNotes* source(std::size_t index, Where where) const;

  /// The same for the entry that `read` has last been called for with `into`.
  [[nodiscard]] std::shared_ptr<const SourceNotes> source(const Unpacked& into) const {
    return (is_container_ ? into : *slots_.front().unpacked).source;
  }

  /// Reads an entry, and keeps it for as long as the image.
  [[nodiscard]] const ImageEntry& entry(std::size_t index, Where where) const;

  /// Reads an entry without keeping it: the result may lie in `into`. Threads run it in parallel.
  const ImageEntry& read(std::size_t index, Unpacked& into, Where where) const;

  /// An entry's symbols, in its order. A search through a library keeps these alone.
  [[nodiscard]] const Names& names(std::size_t index, Where where) const;

  /// What the driver loads for an entry. A NUL follows it.
  [[nodiscard]] const std::string& code(std::size_t index, Where where) const;

  /// The entries that a GPU can load, best first: the newest cubin, down to the oldest PTX.
  [[nodiscard]] std::vector<std::size_t> entries_for(Arch device) const;

  /// The best of those in each fatbin, less what the device linker has made into another.
  [[nodiscard]] std::vector<std::size_t> best_entries_for(Arch device) const;

  /// "sm_90 cubin".
  [[nodiscard]] std::string summary(std::size_t index) const;

  /// What the image holds, as in "sm_80 cubin and sm_90 PTX".
  [[nodiscard]] std::string summary() const;

  /// Where something is, for messages: "k.ptx:21", or "k.fatbin (sm_90 PTX):21". Line 0 is none.
  [[nodiscard]] std::string place(std::size_t index, std::size_t line = 0) const;

  /// What searches for names keep for later ones. `make` is called once, by the first.
  [[nodiscard]] ImageIndex& index(std::shared_ptr<ImageIndex> (*make)()) const {
    const std::scoped_lock lock{mutex_};
    if (!index_) index_ = make();
    return *index_;
  }

 private:
  struct Slot {
    std::unique_ptr<Unpacked> unpacked;
    std::unique_ptr<Names> names;
  };

  void list(Where where);
  void read_alone();

  std::string name_;
  std::string warnings_;
  EvidenceHook describer_;
  std::string copy_;
  std::shared_ptr<const void> mapping_;
  std::string_view bytes_;  ///< in one of those two
  bool is_container_ = false;
  std::vector<Payload> payloads_;
  mutable std::mutex mutex_;
  mutable std::vector<Slot> slots_;
  mutable std::shared_ptr<ImageIndex> index_;
};

}  // namespace gantry::detail
