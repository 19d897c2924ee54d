#include "jit/compilers/invocation.hpp"

#include "detail/format.hpp"
#include "jit/compilers/toolkit.hpp"
#include "os/files.hpp"

namespace gantry::detail {

void write_sources(const std::string& folder, const std::vector<Source>& sources) {
  std::string last_made;
  for (const Source& source : sources) {
    const std::string path = str_format("{}/{}", folder, source.name);
    if (folder_of(path) != last_made) os::make_folders(last_made = folder_of(path));
    os::replace_file(path, source.text);
  }
}

}  // namespace gantry::detail
