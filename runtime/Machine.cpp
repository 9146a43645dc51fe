// Reads limits and cache sizes from /proc and /sys.
//
// Not through hwloc: it does not read CPU quotas, and it would be a run-time dependency larger than
// the whole runtime.

#include "runtime/Machine.h"

#include <sched.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <memory>
#include <numeric>
#include <string_view>

namespace stepwell {
namespace {

/// Empty if the file cannot be read.
std::string readText(const std::string &path) {
  std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "re"), std::fclose);
  std::string text;
  char chunk[4096];
  while (file && !std::feof(file.get()) && !std::ferror(file.get()))
    text.append(chunk, std::fread(chunk, 1, sizeof chunk, file.get()));
  return text;
}

/// Removes and returns what comes before the first `separator`, and removes that too.
std::string_view cut(std::string_view &text, char separator) {
  std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

bool listHas(std::string_view commaList, std::string_view item) {
  while (!commaList.empty())
    if (cut(commaList, ',') == item)
      return true;
  return false;
}

/// The number that `text` starts with, or 0. Limits of "max" and -1 are thus both not positive.
int64_t leadingNumber(std::string_view text, int base = 10) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

int64_t ceilDiv(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }

/// mountinfo writes a space in a path as "\040".
std::string unescape(std::string_view field) {
  std::string path(cut(field, '\\'));
  while (field.size() >= 3) {
    path += static_cast<char>(leadingNumber(field.substr(0, 3), 8));
    field.remove_prefix(3);
    path += cut(field, '\\');
  }
  return path;
}

/// This process's place in the v1 hierarchy of `controller`, or in v2's if that is empty.
std::optional<std::string> cgroupPath(std::string_view memberships, std::string_view controller) {
  while (!memberships.empty()) {
    std::string_view line = cut(memberships, '\n');
    cut(line, ':');
    std::string_view controllers = cut(line, ':');
    if (controller.empty() ? controllers.empty() : listHas(controllers, controller))
      return std::string(line);
  }
  return std::nullopt;
}

/// The folders of this process's cgroup and of each ancestor that it can see, in v1 and in v2.
std::vector<std::string> cgroupFolders(const std::string &root, std::string_view controller) {
  std::string memberships = readText(root + "/proc/self/cgroup");
  std::string mounts = readText(root + "/proc/self/mountinfo");
  std::vector<std::string> folders;
  for (std::string_view lines = mounts; !lines.empty();) {
    // ID PARENT DEVICE SUBTREE MOUNT-POINT OPTIONS [TAG...] - TYPE SOURCE CONTROLLERS
    std::string_view line = cut(lines, '\n');
    for (int skipped = 0; skipped < 3; ++skipped)
      cut(line, ' ');
    std::string subtree = unescape(cut(line, ' '));
    std::string folder = root + unescape(cut(line, ' '));
    while (!line.empty() && cut(line, ' ') != "-") {
    }
    std::string_view type = cut(line, ' ');
    cut(line, ' ');
    if (type != "cgroup2" && !(type == "cgroup" && listHas(line, controller)))
      continue;
    std::optional<std::string> path = cgroupPath(memberships, type == "cgroup" ? controller : "");
    // A container's mount shows a subtree. One that does not hold this process says nothing of it.
    if (!subtree.ends_with('/'))
      subtree += '/';
    if (!path || !path->append("/").starts_with(subtree) || path->starts_with("/../"))
      continue;
    folders.push_back(folder);
    for (std::string_view below = std::string_view(*path).substr(subtree.size()); !below.empty();)
      folders.push_back(folder.append("/").append(cut(below, '/')));
  }
  return folders;
}

void tighten(std::optional<int64_t> &limit, int64_t value) {
  if (value > 0)
    limit = std::min(limit.value_or(value), value);
}

/// How many of `cpus` are in a list such as "0-3,8".
int64_t countListed(std::string_view list, const std::vector<int> &cpus) {
  int64_t count = 0;
  while (!list.empty()) {
    std::string_view range = cut(list, ',');
    int64_t first = leadingNumber(cut(range, '-'));
    int64_t last = range.empty() ? first : leadingNumber(range);
    count += std::ranges::count_if(cpus, [&](int cpu) { return cpu >= first && cpu <= last; });
  }
  return count;
}

/// From a size such as "512K".
int64_t parseBytes(std::string_view text) {
  auto has = [&](char unit) { return text.find(unit) != std::string_view::npos; };
  return leadingNumber(text) * (has('M') ? 1 << 20 : has('K') ? 1 << 10 : 1);
}

} // namespace

std::vector<int> allowedCpus() {
  // One `cpu_set_t` holds 1024 CPUs, and the kernel refuses a mask that is smaller than its own.
  std::vector<cpu_set_t> mask(16);
  size_t maskBytes = mask.size() * sizeof(cpu_set_t);
  std::vector<int> cpus;
  if (sched_getaffinity(0, maskBytes, mask.data()) == 0)
    for (size_t cpu = 0; cpu < 8 * maskBytes; ++cpu)
      if (CPU_ISSET_S(cpu, maskBytes, mask.data()))
        cpus.push_back(static_cast<int>(cpu));
  if (cpus.empty()) {
    cpus.resize(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
    std::iota(cpus.begin(), cpus.end(), 0);
  }
  return cpus;
}

std::optional<int64_t> cgroupCpuLimit(const std::string &root) {
  std::optional<int64_t> limit;
  auto addQuota = [&](std::string_view quota, std::string_view period) {
    if (leadingNumber(period) > 0)
      tighten(limit, ceilDiv(leadingNumber(quota), leadingNumber(period)));
  };
  for (const std::string &folder : cgroupFolders(root, "cpu")) {
    addQuota(readText(folder + "/cpu.cfs_quota_us"), readText(folder + "/cpu.cfs_period_us"));
    std::string both = readText(folder + "/cpu.max");
    std::string_view period = both;
    std::string_view quota = cut(period, ' ');
    addQuota(quota, period);
  }
  return limit;
}

std::optional<int64_t> cgroupMemoryLimit(const std::string &root) {
  std::optional<int64_t> limit;
  for (const std::string &folder : cgroupFolders(root, "memory"))
    for (const char *file : {"/memory.max", "/memory.limit_in_bytes"})
      tighten(limit, leadingNumber(readText(folder + file)));
  return limit;
}

size_t usableCpuCount() {
  return std::min<size_t>(allowedCpus().size(), cgroupCpuLimit().value_or(INT64_MAX));
}

size_t usableMemoryBytes() {
  std::optional<int64_t> limit = cgroupMemoryLimit();
  if (struct sysinfo info{}; sysinfo(&info) == 0)
    tighten(limit, (info.totalram + info.totalswap) * info.mem_unit);
  return limit.value_or(INT64_MAX);
}

CacheSizes cacheSizes(const std::vector<int> &cpus, size_t threads, const std::string &root) {
  int64_t bytes[4] = {};
  int64_t l2Sharers = 1;
  std::string caches = root + "/sys/devices/system/cpu/cpu" + std::to_string(cpus[0]) + "/cache";
  for (int index = 0;; ++index) {
    std::string folder = caches + "/index" + std::to_string(index);
    int64_t level = leadingNumber(readText(folder + "/level"));
    if (level <= 0)
      break;
    if (level > 3 || readText(folder + "/type").starts_with("Instruction"))
      continue;
    bytes[level] = parseBytes(readText(folder + "/size"));
    if (level == 2)
      l2Sharers = std::max<int64_t>(countListed(readText(folder + "/shared_cpu_list"), cpus), 1);
  }
  // The scheduler gives each thread an L2 of its own for as long as there are enough.
  int64_t l2Count = ceilDiv(std::ssize(cpus), l2Sharers);
  l2Sharers = std::min(l2Sharers, ceilDiv(static_cast<int64_t>(threads), l2Count));

  // On x86, glibc answers `sysconf` from `cpuid`.
  auto settle = [&](int level, int sysconfName, int64_t usual) {
    int64_t size = bytes[level] > 0 ? bytes[level] : sysconf(sysconfName);
    return size > 0 ? size : usual;
  };
  return {.l1Bytes = settle(1, _SC_LEVEL1_DCACHE_SIZE, 32 << 10),
          .l2Bytes = ceilDiv(settle(2, _SC_LEVEL2_CACHE_SIZE, 512 << 10), l2Sharers),
          .l3Bytes = settle(3, _SC_LEVEL3_CACHE_SIZE, 8 << 20)};
}

std::string cpuModelName() {
  std::string text = readText("/proc/cpuinfo");
  for (std::string_view lines = text; !lines.empty();)
    if (std::string_view line = cut(lines, '\n'); cut(line, ':').starts_with("model name"))
      return std::string(line.substr(std::min(line.find_first_not_of(' '), line.size())));
  return "";
}

} // namespace stepwell
