#include <gantry/gantry.hpp>

#include "expect.hpp"

int main() try {
  use_host_side();
  gantry::select_driver("dry-run");
  use_memory();
  use_launches();
  use_green_contexts();
  use_linking();
  use_concurrent_batches();
  use_triton();
  use_members();
  use_application_features();
  expect(use_legacy(PTX_FILE) == 0);
} catch (const gantry::Error& error) {
  std::puts(error.what());
  return 1;
}
