#pragma once

#include <string>

#include "stack.hpp"

// Both throw std::runtime_error with the file's name and the cause.

/// Reads plain (P2) or raw (P5) PGM of up to 16 bits.
Stack read_pgm(const std::string& path);

/// Writes raw 8-bit PGM, with the slices one below the other.
void write_pgm(const std::string& path, const Stack& stack);
