#include <algorithm>
#include <cstring>

#include <vector_types.h>

#include <gantry/abi/pack.hpp>

#include "kernels/types.hpp"
#include "support/support.hpp"

using namespace gantry;

// The layouts themselves are held to clang's by tests/oracles/packing.py.

namespace {

using Bytes = std::vector<unsigned char>;

Bytes bytes_of(const PackedArguments& packed) {
  const auto* data = reinterpret_cast<const unsigned char*>(packed.data());
  return {data, data + packed.size()};
}

struct Inner {
  DevicePtr<int> pointers[2];
};
struct Outer {
  int before;
  Inner inner[1];
};

class Hidden {
  [[maybe_unused]] void* pointer_ = nullptr;
};

}  // namespace

TEST_CASE("Mistake 8: parameters are aligned, and nothing pads the last") {
  const auto vector = pack<void(float*, int4)>(Abi::lp64, nullptr, int4{});
  CHECK(vector.offset(0) == 0);
  CHECK(vector.offset(1) == 16);
  CHECK(pack<void(int*, short)>(Abi::lp64, nullptr, 1).size() == 10);
  CHECK(pack<void()>(Abi::lp64).size() == 0);
  CHECK(MESSAGE(ArgumentError, vector.offset(2)) == "pack: there is no parameter 2 among 2");
}

TEST_CASE("Padding is zero, whatever the host's struct has in it") {
  struct Padded {
    char tag;
    int value;
  } padded{};
  std::memset(&padded, 0xee, sizeof padded);
  CHECK(bytes_of(pack<void(char, Padded)>(host_abi, 1, padded)) ==
        Bytes{1, 0, 0, 0, 0xee, 0, 0, 0, 0xee, 0xee, 0xee, 0xee});
}

TEST_CASE("A value that the ABI has too few bits for is refused, with its place") {
  const DevicePtr<int> high{0x1'0000'0000};
  CHECK(MESSAGE(ArgumentError, pack<void(int*)>(Abi::ilp32, high)) ==
        "pack: argument 0 is the address 0x100000000, which does not fit in the 32 bits of ilp32");
  CHECK(MESSAGE(ArgumentError,
                pack<void(int, Outer)>(Abi::ilp32_sysv, 0, Outer{0, {{{nullptr, high}}}})) ==
        "pack: argument 1 (Outer.inner[0].pointers[1]) is the address 0x100000000, which does not "
        "fit in the 32 bits of ilp32_sysv");
  CHECK(MESSAGE(ArgumentError, pack<void(DeviceLong)>(Abi::llp64, -2147483649LL)) ==
        std::string("pack: argument 0 is -2147483649, which does not fit in ") +
            (sizeof(long) == 8 ? "the 32 bits of llp64" : "long"));
  CHECK_THROWS_AS(pack<void(DeviceSize)>(Abi::ilp32, 1ULL << 32U), ArgumentError);
  CHECK(bytes_of(pack<void(DeviceLong, DeviceSize)>(Abi::ilp32, -2, 0xfffffffdU)) ==
        Bytes{0xfe, 0xff, 0xff, 0xff, 0xfd, 0xff, 0xff, 0xff});
}

TEST_CASE("A layout that cannot be derived is refused, for a foreign ABI only") {
  CHECK(pack<void(Hidden)>(host_abi, Hidden{}).size() == 8);
  CHECK(MESSAGE(ArgumentError, pack<void(Hidden)>(Abi::ilp32, Hidden{})) ==
        "pack: argument 0: the layout of Hidden under ilp32 cannot be derived: its fields cannot "
        "be listed, and it may hold pointers or 8-byte values");

  // On the host this is the same as alignas(16) on the struct; with 4-byte pointers it is not.
  struct Ambiguous {
    void* a;
    void* b;
    alignas(16) int c;
  };
  CHECK(MESSAGE(ArgumentError, pack<void(Ambiguous)>(Abi::ilp32, Ambiguous{})) ==
        "pack: argument 0: the layout of Ambiguous under ilp32 cannot be derived: its host layout "
        "fits more than one use of alignas, and they differ there");
  CHECK(pack<void(Ambiguous)>(Abi::llp64, Ambiguous{}).size() == sizeof(Ambiguous));
}

TEST_CASE("A packed struct that is passed whole may hide a pointer") {
  struct __attribute__((packed)) Hidden {
    void* data;
    unsigned flag : 1;
  };
  CHECK(pack<void(Hidden)>(host_abi, Hidden{}).size() == sizeof(Hidden));
  CHECK_THROWS_AS(pack<void(Hidden)>(Abi::ilp32, Hidden{}), ArgumentError);
}

TEST_CASE("Mistake 9: offsets that depend on the architecture are not given out without one") {
  const auto packed = pack<void(int, Aligned64)>(Abi::lp64, 1, Aligned64{});
  CHECK(packed.count() == 2);
  CHECK(MESSAGE(ArgumentError, packed.data()) ==
        "pack: a parameter is aligned to more than 16 bytes, so the offsets depend on the GPU "
        "architecture; pack against an Image with a known one, or launch through a Function");
  CHECK_THROWS_AS(packed.size(), ArgumentError);
  CHECK_THROWS_AS(packed.offset(1), ArgumentError);
}

TEST_CASE("Mistake 10: too many bytes are refused, with the total and the limit") {
  struct Huge {
    char bytes[40000];
  };
  struct AtLimit {
    char bytes[32764];
  };
  CHECK(pack<void(AtLimit)>(Abi::lp64, AtLimit{}).size() == 32764);
  CHECK(MESSAGE(ArgumentError, pack<void(Huge)>(Abi::lp64, Huge{})) ==
        "pack: the parameters take 40000 bytes, and the limit is 32764; put the large ones in a "
        "buffer");
}
