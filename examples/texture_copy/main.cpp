#include <cstdio>
#include <exception>

#include "copier.hpp"

int main() try {
  constexpr std::size_t width = 640;
  constexpr std::size_t height = 480;
  std::vector<unsigned char> pixels(width * height);
  for (std::size_t i = 0; i < pixels.size(); ++i)
    pixels[i] = static_cast<unsigned char>((i % width) ^ (i / width));

  const bool is_same = copy_through_texture(pixels, width, height, false) == pixels;
  std::puts(is_same ? "The copy is exact." : "The copy differs.");
  try {
    copy_through_texture(pixels, width, height, true);
    return 1;
  } catch (const std::exception& refusal) {
    std::printf("Asking for linear filtering gets:\n%s\n", refusal.what());
  }
  return is_same ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
