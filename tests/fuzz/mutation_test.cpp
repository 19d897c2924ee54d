// The fuzzers' properties over seeded mutations, so that every test run checks them.

#include <filesystem>
#include <random>
#include <set>

#include "fuzz/readers.hpp"
#include "support/support.hpp"

namespace {

std::string mutated(std::string bytes, std::mt19937& random) {
  const auto below = [&](std::size_t limit) { return random() % std::max<std::size_t>(limit, 1); };
  for (std::size_t edits = 1 + below(4); edits > 0 && !bytes.empty(); --edits) {
    // Headers and tables are at the ends.
    const std::size_t near = below(std::min<std::size_t>(bytes.size(), 1024));
    const std::size_t at = std::array{near, bytes.size() - 1 - near, below(bytes.size())}[below(3)];
    switch (below(8)) {
      case 0: bytes.resize(at); break;
      case 1: bytes.erase(at, below(16)); break;
      case 2: bytes.insert(at, bytes.substr(below(bytes.size()), below(64))); break;
      case 3: bytes.replace(at, 4, 4, '\xff'); break;
      case 4: bytes[at] = bytes[below(bytes.size())]; break;
      default: bytes[at] = static_cast<char>(random());
    }
  }
  return bytes;
}

void mutate_seeds(const std::string& kind, bool (*read)(std::string_view)) {
  const std::filesystem::directory_iterator folder{BUILT_FOLDER "/seeds/" + kind};
  const std::set<std::filesystem::path> seeds{begin(folder), end(folder)};
  std::mt19937 random{20};
  std::set<bool> outcomes;
  for (const std::filesystem::path& seed : seeds) {
    const std::string bytes = support::read_file(seed);
    INFO(seed);
    REQUIRE(read(bytes));
    for (std::size_t i = 0; i < 4000 / seeds.size(); ++i)
      outcomes.insert(read(mutated(bytes, random)));
  }
  CHECK(outcomes.size() == 2);
}

}  // namespace

TEST_CASE("Mutated PTX is read or refused") { mutate_seeds("ptx", fuzz::read_image); }
TEST_CASE("Mutated cubins are read or refused") { mutate_seeds("cubin", fuzz::read_image); }
TEST_CASE("Mutated fatbins are read or refused") { mutate_seeds("fatbin", fuzz::read_image); }
TEST_CASE("Mutated host binaries are read or refused") { mutate_seeds("host", fuzz::read_image); }
TEST_CASE("Mutated signatures are read or refused") {
  mutate_seeds("signatures", fuzz::read_signatures);
}
TEST_CASE("Mutated symbols are demangled or kept") { mutate_seeds("symbol", fuzz::read_symbol); }
TEST_CASE("Mutated source is scanned") { mutate_seeds("source", fuzz::read_source); }
TEST_CASE("Mutated DWARF is read or refused") { mutate_seeds("debug", fuzz::read_debug_code); }
TEST_CASE("Mutated Triton IR is read or refused") { mutate_seeds("triton", fuzz::read_triton_ir); }
