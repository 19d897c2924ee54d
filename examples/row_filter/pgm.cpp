#include "pgm.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace {

class PgmReader {
 public:
  PgmReader(std::string path, std::string_view bytes) : path_(std::move(path)), rest_(bytes) {}

  Stack read() {
    if (rest_.empty()) fail("it is empty");
    if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
    if (rest_.starts_with("\xFF\xFE") || rest_.starts_with("\xFE\xFF")) {
      fail("it is UTF-16 text; save it as ASCII");
    }
    const bool raw = rest_.starts_with("P5");
    if (!raw && !rest_.starts_with("P2")) fail("it is no PGM image: those start with P2 or P5");
    rest_.remove_prefix(2);
    Stack image;
    image.width = take_number("the width", 1, largest_side);
    image.height = take_number("the height", 1, largest_side);
    const int white = take_number("the value of white", 1, 65535);
    const std::size_t count =
        static_cast<std::size_t>(image.width) * static_cast<std::size_t>(image.height);
    const std::size_t sample_size = white > 255 ? 2 : 1;
    // One blank ends the header. Two are taken only where a CRLF leaves exactly the samples.
    if (raw) skip(rest_.starts_with("\r\n") && rest_.size() == (count * sample_size) + 2 ? 2 : 1);

    while (image.samples.size() < count) {
      const int value = raw ? take_raw(sample_size) : take_number("a sample", 0, white);
      if (value > white) fail("a sample is brighter than its white, " + std::to_string(white));
      image.samples.push_back(static_cast<float>(value) / static_cast<float>(white));
    }
    skip_blanks();
    if (!rest_.empty() && !rest_.starts_with('P')) fail("it has more samples than its header says");
    return image;
  }

 private:
  /// A pitched slice must be counted in an int.
  static constexpr int largest_side = 32768;

  [[noreturn]] void fail(const std::string& reason) const {
    throw std::runtime_error(path_ + ": " + reason);
  }

  void skip(std::size_t count) { rest_.remove_prefix(std::min(count, rest_.size())); }

  void skip_blanks() {
    while (!rest_.empty() &&
           (rest_[0] == '#' || std::isspace(static_cast<unsigned char>(rest_[0])) != 0)) {
      skip(rest_[0] == '#' ? rest_.find_first_of("\r\n") : 1);
    }
  }

  int take_number(const std::string& what, int least, int most) {
    skip_blanks();
    if (rest_.empty()) fail("it is cut short: expected " + what);
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\r\n\v\f#"));
    int value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc{} || end != word.data() + word.size() || value < least || value > most) {
      fail("expected " + what + " from " + std::to_string(least) + " to " + std::to_string(most) +
           ", found '" + std::string(word.substr(0, 20)) + "'");
    }
    skip(word.size());
    return value;
  }

  int take_raw(std::size_t size) {
    if (rest_.size() < size) fail("it is cut short: it has fewer samples than its header says");
    int value = 0;
    for (const char byte : rest_.substr(0, size))
      value = (value * 256) + static_cast<unsigned char>(byte);
    skip(size);
    return value;
  }

  std::string path_;
  std::string_view rest_;
};

}  // namespace

Stack read_pgm(const std::string& path) {
  const std::ifstream file{path, std::ios::binary};
  if (!file) throw std::runtime_error(path + ": cannot read it: " + std::strerror(errno));
  std::ostringstream contents;
  contents << file.rdbuf();
  return PgmReader{path, contents.view()}.read();
}

void write_pgm(const std::string& path, const Stack& stack) {
  std::ofstream file{path, std::ios::binary};
  file << "P5\n" << stack.width << ' ' << stack.height * stack.depth << "\n255\n";
  for (const float sample : stack.samples) {
    file.put(static_cast<char>(std::lround(std::clamp(sample, 0.0F, 1.0F) * 255)));
  }
  file.close();
  if (!file) throw std::runtime_error(path + ": cannot write it: " + std::strerror(errno));
}
