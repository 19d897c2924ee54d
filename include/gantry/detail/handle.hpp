#pragma once

#include <memory>
#include <utility>

#include <gantry/detail/export.hpp>
#include <gantry/detail/where.hpp>

namespace gantry::detail {

/// The library's way to the state behind a public handle.
struct Access {
  template <class Handle>
  static const auto& state(const Handle& handle) noexcept {
    return handle.state_;
  }
  template <class Handle, class... Parts>
  static Handle make(Parts&&... parts) {
    return Handle(std::forward<Parts>(parts)...);
  }
};

/// The state of a copyable handle. Moving copies, so such a handle is never empty.
template <class State>
class Shared {
 public:
  Shared(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}
  Shared(const Shared&) = default;
  Shared& operator=(const Shared&) = default;
  ~Shared() = default;

  State& operator*() const noexcept { return *state_; }
  State* operator->() const noexcept { return state_.get(); }

 private:
  std::shared_ptr<State> state_;
};

[[noreturn]] GANTRY_API void refuse_moved_from(const char* what, Where where);

/// The state of a move-only handle.
template <class State>
class Unique {
 public:
  Unique(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}
  Unique(Unique&&) noexcept = default;
  Unique& operator=(Unique&&) noexcept = default;
  ~Unique() = default;

  /// Null once moved from.
  [[nodiscard]] State* get() const noexcept { return state_.get(); }

  State& require(const char* what, Where where) const {
    if (!state_) refuse_moved_from(what, where);
    return *state_;
  }

 private:
  std::shared_ptr<State> state_;
};

}  // namespace gantry::detail
