#include <gantry/dry_run/dry_run.hpp>

#include "row_filter.gantry.hpp"
#include "scale.gantry.hpp"

int main() {  // NOLINT(bugprone-exception-escape)
  gantry::select_driver("dry-run");
  const auto context = gantry::Context::primary();
  gantry::Buffer<float> data{context, 1};
  kernels::row_filter::load(context).taps.upload(nullptr, std::array<float, 15>{});
  kernels::scale::load(context).scale(nullptr, {.grid = 1, .block = 1}, data, 3);
  return gantry::dry_run::launches().at(0).argument<float>(1) == 3 ? 0 : 1;
}
