#include "tools/ModuleCache.h"

#include "tools/CommandLine.h"
#include "tools/Error.h"
#include "tools/OutputFile.h"

#include <algorithm>
#include <cstdlib>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vector>

namespace stepwell::tools {

namespace fs = std::filesystem;

static std::string variable(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

static fs::path findFolder() {
  if (fs::path own = variable("STEPWELL_CACHE_DIR"); !own.empty())
    return own;
  if (fs::path all = variable("XDG_CACHE_HOME"); all.is_absolute())
    return all / "stepwell/modules";
  fs::path home = variable("HOME");
  return home.is_absolute() ? home / ".cache/stepwell/modules" : "";
}

/// A module, or what a process that was killed has left of one. The folder may hold other files.
static bool isEntry(std::string_view name) {
  constexpr size_t kKeyDigits = 32;
  return name.starts_with(".stepwell-") ||
         (name.find_first_not_of("0123456789abcdef") == kKeyDigits &&
          name.substr(kKeyDigits) == ".swm");
}

std::optional<ModuleCache> ModuleCache::open() {
  constexpr int64_t kDefaultMebibytes = 4096;
  std::string given = variable("STEPWELL_CACHE_MIB");
  int64_t mebibytes =
      given.empty() ? kDefaultMebibytes : parseInteger(given, 0, INT32_MAX, "STEPWELL_CACHE_MIB");
  fs::path folder = findFolder();
  if (mebibytes == 0 || folder.empty())
    return std::nullopt;
  if (std::error_code error; fs::create_directories(folder, error))
    fs::permissions(folder, fs::perms::owner_all, error);
  // Modules hold machine code, so nobody else may put one there.
  struct stat status = {};
  if (stat(folder.c_str(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    return std::nullopt;
  return ModuleCache(folder, static_cast<uint64_t>(mebibytes) << 20);
}

std::optional<std::string> ModuleCache::find(const std::string &key) const {
  std::string path = folder / (key + ".swm");
  // Its time of change is that of its last use.
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return access(path.c_str(), R_OK) == 0 ? std::optional(path) : std::nullopt;
}

void ModuleCache::store(const std::string &key, std::string_view module) const {
  if (module.size() > mostBytes)
    return;
  try {
    OutputFile file(folder / (key + ".swm"));
    file.write(module);
    file.commit();
  } catch (const Error &) {
    return;
  }
  trim();
}

void ModuleCache::trim() const {
  struct Entry {
    fs::file_time_type used;
    uint64_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator each(folder, error), end; each != end; each.increment(error)) {
    // Another process may have removed it since.
    std::error_code gone;
    Entry entry = {each->last_write_time(gone), each->file_size(gone), each->path()};
    if (!gone && isEntry(entry.path.filename().native()))
      entries.push_back(std::move(entry));
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t total = 0;
  for (const Entry &entry : entries) {
    total += entry.bytes;
    if (total > mostBytes)
      fs::remove(entry.path, error);
  }
}

} // namespace stepwell::tools
