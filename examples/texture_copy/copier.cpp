#include "copier.hpp"

#include <gantry/driver/texture.hpp>

#include "copy.gantry.hpp"

std::vector<unsigned char> copy_through_texture(const std::vector<unsigned char>& pixels,
                                                std::size_t width, std::size_t height,
                                                bool filtered) {
  using Filter = gantry::Sampling::Filter;
  const auto context = gantry::Context::primary(0);
  const gantry::Stream stream{context};
  const gantry::Module module{context, kernels::copy::image()};
  const auto copy =
      module.kernel<void(gantry::TextureHandle, unsigned char*, int, int)>("copy_image");

  gantry::Array<unsigned char> image{context, width, height};
  image.upload(stream, pixels);
  const gantry::Texture texture{image, {.filter = filtered ? Filter::linear : Filter::nearest}};
  gantry::Buffer<unsigned char> out{stream, pixels.size()};
  copy(stream, gantry::cover({width, height}, {32, 8}), texture, out, width, height);
  return out.to_vector(stream);
}
