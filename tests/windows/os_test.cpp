#include <algorithm>
#include <filesystem>
#include <system_error>

#include "jit/compilers/toolkit.hpp"
#include "jit/headers/header_search.hpp"
#include "os/files.hpp"
#include "os/os.hpp"
#include "os/windows.hpp"
#include "support/support.hpp"

using namespace gantry::detail;
using support::Scratch;
using Strings = std::vector<std::string>;

namespace {

template <class Action>
int errno_of(Action action) {
  return support::thrown<std::system_error>(action).code().value();
}

/// What a compile of this source would depend on, once its files are no longer new.
Dependencies dependencies_of(const std::string& file, const Strings& include_paths = {}) {
  Sleep(50);
  const Request request{.invocation = {.source = gantry::Source::from_file(file)},
                        .arch = {},
                        .include_paths = include_paths};
  Dependencies found = HeaderSearch{request, {}}.finish(std::nullopt);
  REQUIRE(found.are_current());
  return found;
}

std::string with_backslashes(std::string path) {
  std::ranges::replace(path, '/', '\\');
  return path;
}

/// The variable names the folder "cuda".
void check_found(const char* variable, const std::string& root, const std::string& library) {
  const Scratch scratch;
  for (const std::string& file : {root + library, root + "/include/cuda_fp16.h"}) {
    std::filesystem::create_directories(folder_of(scratch.path(file)));
    scratch.write(file, "");
  }
  support::set_environment(variable, with_backslashes(scratch.path("cuda")).c_str());
  CHECK(toolkit({}).library == scratch.path(root + library));
  CHECK(toolkit({}).include_paths == Strings{scratch.path(root + "/include")});
}

}  // namespace

TEST_CASE("Paths have drives, shares and either separator") {
  CHECK(folder_of(R"(C:\a\b.cu)") == R"(C:\a)");
  CHECK(folder_of(R"(C:/a\b/c.cu)") == R"(C:/a\b)");
  CHECK(folder_of(R"(C:\b.cu)") == R"(C:\)");
  CHECK(folder_of("C:b.cu") == "C:.");
  CHECK(folder_of(R"(\\server\share\b.cu)") == R"(\\server\share\)");
  CHECK(folder_of("//server/share") == "//server/share");
  CHECK(folder_of("b.cu") == ".");
  CHECK(os::file_name("C:b.cu") == "b.cu");
  CHECK(os::file_name(R"(a/b\c.cu)") == "c.cu");
  CHECK(os::absolute_path(R"(C:\a\..\b)") == "C:/b");
}

TEST_CASE("Names are UTF-8, contents are bytes, and a path may be long") {
  const Scratch scratch;
  const std::string folder = scratch.path(std::string(200, 'a') + "/" + std::string(200, 'b'));
  REQUIRE(os::make_private_folder(folder).empty());
  const std::string bytes{"a\r\nb\n\x1A\0c", 8};
  os::replace_file(folder + "/核ß.ptx", bytes);
  CHECK(os::read_file(folder + "/核ß.ptx") == bytes);
  CHECK(os::list_folder(folder) == Strings{"核ß.ptx"});
  CHECK(os::real_path(folder + "/./核ß.ptx") == folder + "/核ß.ptx");
  CHECK(os::remove_file(folder + "/核ß.ptx"));

  os::replace_file(scratch.path("核.ptx"), bytes);
  CHECK(std::filesystem::exists(std::filesystem::path{scratch.path("")} / L"\u6838.ptx"));
  const auto mapping = os::map_file(scratch.path("核.ptx"), 1);
  const std::string_view mapped = mapping ? mapping->bytes : "";
  os::release_pages(mapped);
  CHECK(mapped == bytes);
  CHECK_FALSE(os::map_file(scratch.path("核.ptx"), 9));

  SetEnvironmentVariableW(L"LOCALAPPDATA", L"C:\\\u6838");
  CHECK(os::cache_home() == "C:/核");
}

TEST_CASE("A file that cannot be read or replaced says why, and nothing is left beside it") {
  const Scratch scratch;
  CHECK(errno_of([&] { return os::read_file(scratch.path("absent")); }) == ENOENT);
  CHECK(errno_of([&] { return os::read_file(scratch.path("")); }) == EISDIR);
  CHECK(errno_of([&] { os::replace_file(scratch.path("absent/file"), ""); }) == ENOENT);
  CHECK_NOTHROW(os::replace_file("NUL", "gone"));

  const std::string path = scratch.write("file", "old");
  {
    const os::OwnedHandle reader{CreateFileW(os::native_path(path).c_str(), GENERIC_READ,
                                             FILE_SHARE_READ, nullptr, OPEN_EXISTING, 0, nullptr)};
    CHECK_THROWS_AS(os::replace_file(path, "new"), std::system_error);
  }
  CHECK(os::read_file(path) == "old");
  os::replace_file(path, "new");
  CHECK(os::read_file(path) == "new");
  CHECK(os::list_folder(scratch.path("")) == Strings{"file"});
}

TEST_CASE("Patterns match as they do for fnmatch") {
  for (const char* pattern : {"*", "*gemv*", "s?emv_*", "[a-t]gemv_1[0-9]", "[!d]*2", "*v\\_12**"})
    CHECK(os::matches(pattern, "sgemv_12"));
  for (const char* pattern : {"", "gemv*", "*gemv", "S*", "[^s]*", "sgemv_12?", "[s"})
    CHECK_FALSE(os::matches(pattern, "sgemv_12"));
  CHECK(os::matches("a[]]\\*[", "a]*["));
}

TEST_CASE("NVRTC and its headers are found in a toolkit of CUDA 13") {
  check_found("CUDA_PATH", "cuda", "/bin/x64/nvrtc64_130_0.dll");
}

TEST_CASE("NVRTC and its headers are found in a toolkit of CUDA 12") {
  check_found("CUDA_PATH", "cuda", "/bin/nvrtc64_120_0.dll");
}

TEST_CASE("NVRTC and its headers are found in a wheel") {
  check_found("VIRTUAL_ENV", "cuda/Lib/site-packages/nvidia/cu13", "/bin/x86_64/nvrtc64_130_0.dll");
}

TEST_CASE("An edit is noticed though it keeps a header's size and time") {
  const Scratch scratch;
  const std::string beside = scratch.write("beside.h", "1");
  const std::string absolute = scratch.write("absolute.h", "1");
  const std::string file = with_backslashes(
      scratch.write("k.cu", "#include \"BESIDE.h\"\n#include <" + absolute + ">\n"));
  for (const std::string& header : {beside, absolute}) {
    const Dependencies dependencies = dependencies_of(file, {scratch.path("other")});
    const os::OwnedHandle handle = os::open_shared(header, GENERIC_READ | GENERIC_WRITE);
    FILETIME time{};
    DWORD written = 0;
    REQUIRE(GetFileTime(handle.get(), nullptr, nullptr, &time));
    REQUIRE(WriteFile(handle.get(), "2", 1, &written, nullptr));
    REQUIRE(SetFileTime(handle.get(), nullptr, nullptr, &time));
    CHECK_FALSE(dependencies.are_current());
  }
}

TEST_CASE("Hold a lock until killed", "[.child]") {
  const os::FileLock lock{os::environment("LOCK"), 10};
  REQUIRE(lock.held());
  os::replace_file(os::environment("LOCK") + ".taken", "");
  Sleep(60'000);
}

TEST_CASE("A lock has one holder, and ends when that is killed") {
  const Scratch scratch;
  const std::string path = scratch.path("lock");
  support::set_environment("LOCK", path.c_str());
  std::wstring command = L"os_tests.exe [child]";
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION child{};
  REQUIRE(CreateProcessW(nullptr, command.data(), nullptr, nullptr, FALSE, 0, nullptr, nullptr,
                         &startup, &child));
  const os::OwnedHandle process{child.hProcess};
  const os::OwnedHandle thread{child.hThread};
  while (!os::stamp(path + ".taken"))
    REQUIRE(WaitForSingleObject(process.get(), 20) == WAIT_TIMEOUT);
  CHECK_FALSE(os::FileLock{path, 1}.held());
  TerminateProcess(process.get(), 1);
  CHECK(os::FileLock{path, 10}.held());
  CHECK_FALSE(os::stamp(path));
}

TEST_CASE("A folder that others can write to is not private") {
  const Scratch scratch;
  CHECK(os::make_private_folder(scratch.path("a/b")).empty());
  CHECK(os::make_private_folder(scratch.path("a/b")).empty());
  CHECK(os::make_private_folder(scratch.write("file", "")) == "it is not a folder of this user's");

  SECURITY_DESCRIPTOR everyone{};
  InitializeSecurityDescriptor(&everyone, SECURITY_DESCRIPTOR_REVISION);
  SetSecurityDescriptorDacl(&everyone, TRUE, nullptr, FALSE);
  REQUIRE(SetFileSecurityW(os::native_path(scratch.path("a/b")).c_str(), DACL_SECURITY_INFORMATION,
                           &everyone));
  CHECK(os::make_private_folder(scratch.path("a/b")) == "other users can write to it");
}

TEST_CASE("A temporary folder goes with its owner, or with the next if that was killed") {
  const Scratch scratch;
  support::set_environment("TMP", scratch.path("").c_str());
  const auto age = [](const std::string& folder) {
    const FILETIME long_ago{0, 30'000'000};
    REQUIRE(SetFileTime(
        os::open_shared(folder, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS)
            .get(),
        nullptr, nullptr, &long_ago));
  };
  {
    const os::TemporaryFolder living;
    os::replace_file(living.path() + "/file", "");
    age(living.path());
    REQUIRE(os::make_private_folder(scratch.path("gantry-compile-killed")).empty());
    scratch.write("gantry-compile-killed/file", "");
    age(scratch.path("gantry-compile-killed"));
    const os::TemporaryFolder next;
    CHECK(os::stamp(living.path() + "/file"));
    CHECK_FALSE(os::stamp(scratch.path("gantry-compile-killed")));
  }
  CHECK(os::list_folder(scratch.path("")).empty());
}
