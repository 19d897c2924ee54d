#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "image/image_state.hpp"

namespace gantry::program {

/// The entries that are built for `arch` if `exact` and there are any, or else those that such a
/// GPU would load; all if none is stated. Throws if that leaves none.
std::vector<std::size_t> select_entries(const detail::ImageState& image, Arch arch, bool exact);

/// Whether a symbol, or its name in the source, matches. An empty pattern matches all.
bool matches(const std::string& pattern, std::string_view symbol);

/// What is left to do for an entry, in order, on the thread that scans.
using Continuation = std::function<void()>;

/// Calls `visit` for each entry on as many threads as there are cores, and each result in order.
/// `visit` unpacks into the space that it is given, so only a few entries are in memory at once.
void scan(const detail::ImageState& image, std::span<const std::size_t> entries,
          const std::function<Continuation(std::size_t entry, detail::ImageState::Unpacked& space)>&
              visit);

}  // namespace gantry::program
