#pragma once

#include <cstring>
#include <new>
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

/// A `std::shared_ptr`, told without including <memory>.
template <class Pointer>
concept SharedPointer = requires { typename Pointer::weak_type; };

/// A `std::shared_ptr<const void>` that keeps <memory>, and its own inline members, out of users'
/// files, where they would be a good part of a small program's compile time.
///
/// It relies on what libstdc++, libc++ and MSVC's library have in common: such a pointer is two
/// words, the first is the object's address, and both are zero if it is empty.
class GANTRY_API Reference {
 public:
  Reference() noexcept = default;
  template <template <class> class Pointer, class T>
    requires SharedPointer<Pointer<T>>
  Reference(Pointer<T> object) noexcept {
    static_assert(sizeof(Pointer<const void>) == sizeof storage_);
    new (&storage_) Pointer<const void>(std::move(object));
  }
  Reference(const Reference& other) noexcept;
  Reference(Reference&& other) noexcept;
  Reference& operator=(const Reference& other) noexcept;
  Reference& operator=(Reference&& other) noexcept;
  ~Reference();

  [[nodiscard]] const void* get() const noexcept {
    const void* object = nullptr;
    std::memcpy(static_cast<void*>(&object), &storage_, sizeof object);
    return object;
  }

 private:
  alignas(void*) unsigned char storage_[2 * sizeof(void*)] = {};
};

[[noreturn]] GANTRY_API void refuse_empty(const char* what, Where where);

/// The state of a copyable handle. Moving copies, so it leaves no handle empty.
template <class State>
class Shared {
 public:
  Shared() noexcept = default;
  template <template <class> class Pointer, class T>
    requires SharedPointer<Pointer<T>>
  Shared(Pointer<T> state) noexcept : state_(Pointer<State>(std::move(state))) {}
  Shared(const Shared&) = default;
  Shared& operator=(const Shared&) = default;
  ~Shared() = default;

  /// Null if the handle is empty.
  [[nodiscard]] State* get() const noexcept { return static_cast<State*>(state_.get()); }

  // These two are for handles that are known to be filled. A caller's goes through `require`.
  State& operator*() const noexcept { return *get(); }
  State* operator->() const noexcept { return get(); }

  State& require(const char* what, Where where) const {
    if (get() == nullptr) refuse_empty(what, where);
    return *get();
  }

 private:
  Reference state_;
};

/// The state of a move-only handle.
template <class State>
class Unique {
 public:
  Unique() noexcept = default;
  template <template <class> class Pointer, class T>
    requires SharedPointer<Pointer<T>>
  Unique(Pointer<T> state) noexcept : state_(Pointer<State>(std::move(state))) {}
  Unique(Unique&&) noexcept = default;
  Unique& operator=(Unique&&) noexcept = default;
  ~Unique() = default;

  /// Null if the handle is empty.
  [[nodiscard]] State* get() const noexcept { return static_cast<State*>(state_.get()); }

  /// Keeps the state alive, for a child of its handle.
  [[nodiscard]] const Reference& share() const noexcept { return state_; }

  [[nodiscard]] Unique another_owner() const noexcept {
    Unique other;
    other.state_ = state_;
    return other;
  }

  State& require(const char* what, Where where) const {
    if (get() == nullptr) refuse_empty(what, where);
    return *get();
  }

 private:
  Reference state_;
};

}  // namespace gantry::detail
