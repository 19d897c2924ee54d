#include <gantry/driver/driver.hpp>

int main() { gantry::select_driver("dry-run"); }  // NOLINT(bugprone-exception-escape)
