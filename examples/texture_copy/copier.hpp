#pragma once

#include <cstddef>
#include <vector>

/// Copies an image through a texture on GPU 0. Its callers need nothing of CUDA or Gantry.
std::vector<unsigned char> copy_through_texture(const std::vector<unsigned char>& pixels,
                                                std::size_t width, std::size_t height,
                                                bool filtered);
