#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <gantry/abi/type.hpp>
#include <gantry/image/contents.hpp>

// What an image offers a caller, without its code.
namespace gantry::program {

/// A parameter or a variable.
struct Value {
  std::size_t size = 0;
  std::optional<std::size_t> offset = {};
  std::size_t align = 0;
  DeclaredKind kind = DeclaredKind::unknown;
  std::string ptx_type = {};
  bool is_aggregate = false;
  bool used_as_address = false;
  const detail::Type* source = nullptr;
  std::string name = {};  ///< of a parameter, where the evidence has it
};

/// A kernel as it is built for one architecture. PTX adds its kinds to the cubins beside it.
struct Build {
  int arch = 0;
  bool is_ptx = false;
  std::optional<int> address_size = {};
  std::vector<Value> parameters = {};
  KernelInfo::Dimensions max_block = {};
  KernelInfo::Dimensions required_block = {};
  KernelInfo::Dimensions cluster = {};
  std::optional<unsigned> max_cluster_blocks = {};
  bool needs_cluster = false;
  bool grid_counts_clusters = false;
};

struct CataloguedKernel {
  std::string symbol;
  std::vector<Build> builds = {};  ///< by ascending architecture
  std::size_t definitions = 1;     ///< over 1 if several files each have their own
};

struct CataloguedVariable {
  std::string symbol;
  Space space = Space::global;
  Value value = {};
  std::size_t definitions = 1;
};

/// Keyed by what the source calls them, which stays the same when a file's hidden namespace does
/// not.
struct Catalogue {
  std::map<std::string, CataloguedKernel> kernels;
  std::map<std::string, CataloguedVariable> variables;  ///< less the compiler's and libraries' own
  std::vector<std::string> targets;                     ///< "sm_90 cubin"
  std::vector<std::shared_ptr<const void>> type_owners;
};

/// Whether a variable, with that name in the source, is the compiler's or a library's own.
bool is_internal(const VariableInfo& variable, std::string_view name);

/// Of what a GPU of that architecture would load, if one is stated. Bodies are read if `with_uses`.
Catalogue catalogue_of(const Image& image, Arch arch, bool with_uses);

}  // namespace gantry::program
