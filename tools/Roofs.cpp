#include "tools/Roofs.h"

#include "runtime/Machine.h"
#include "tools/Flags.h"
#include "tools/Probes.h"
#include "tools/RandomInputs.h"
#include "tools/Stopwatch.h"

#include <numeric>
#include <thread>

namespace stepwell::tools {

/// The least of a few times that `threads` take together, in nanoseconds.
static double timeOnThreads(size_t threads, const std::function<void(size_t)> &work) {
  constexpr int kRounds = 3;
  double least = std::numeric_limits<double>::infinity();
  for (int round = 0; round < kRounds; ++round) {
    Stopwatch stopwatch;
    std::vector<std::jthread> helpers;
    for (size_t i = 1; i < threads; ++i)
      helpers.emplace_back(work, i);
    work(0);
    helpers.clear();
    least = std::min(least, stopwatch.milliseconds() * 1e6);
  }
  return least;
}

Roofs measureCpuRoofs(const Device &device) {
  constexpr int64_t kOperations = 2'000'000'000;
  constexpr size_t kPageBytes = 4096;
  size_t threads = sw_device_threads(device.get());
  probes::InstructionSet set = probes::instructionSets().back();
  Roofs roofs = {static_cast<double>(kOperations * threads) /
                 timeOnThreads(threads, [&](size_t) { set.multiplyAdd(kOperations); })};

  size_t bytes =
      std::clamp<size_t>(8 * cacheSizes(allowedCpus(), threads).l3Bytes, 128 << 20, 1 << 30);
  size_t share = std::min(bytes, usableMemoryBytes() / 8) / threads / kPageBytes * kPageBytes;
  std::shared_ptr<char> memory = allocatorOf(device)(share * threads);
  // No two pages are equal, so a hypervisor cannot merge them.
  std::span words(reinterpret_cast<uint64_t *>(memory.get()), share * threads / sizeof(uint64_t));
  std::iota(words.begin(), words.end(), 0);
  for (int streams : {1, 4, 8}) {
    double time = timeOnThreads(threads, [&](size_t i) {
      set.read(memory.get() + i * share, static_cast<int64_t>(share), streams, /*ahead=*/512);
    });
    roofs.gigabytes = std::max(roofs.gigabytes, static_cast<double>(share * threads) / time);
  }
  return roofs;
}

constexpr std::string_view kGpuProbes = R"(
!h = tensor<?x2048xf16>
!f = tensor<?x2048xf32>
func.func @halves(%a: !h, %b: tensor<2048x2048xf16>, %c: !f) -> !f {
  %0 = linalg.matmul ins(%a, %b : !h, tensor<2048x2048xf16>) outs(%c : !f) -> !f
  return %0 : !f
}
func.func @floats(%a: !f, %b: tensor<2048x2048xf32>, %c: !f) -> !f {
  %0 = linalg.matmul ins(%a, %b : !f, tensor<2048x2048xf32>) outs(%c : !f) -> !f
  return %0 : !f
}
func.func @copy(%a: !f) -> !f {
  %0 = arith.negf %a : !f
  return %0 : !f
})";

Roofs measureGpuRoofs(const CompilerHooks &compiler, const Device &device,
                      const std::string &target) {
  constexpr double kLongEnoughMilliseconds = 20;
  constexpr int64_t kMostRows = 16384;
  Arguments arguments;
  arguments.add(kTargetFlag, target);
  Module module;
  auto reuse = [&](const std::string &path) { module = loadModuleFile(device, path); };
  if (std::optional<std::string> bytes = compiler.compile(kGpuProbes, "probes", arguments, reuse))
    module = loadModuleBytes(device, *bytes);

  Roofs roofs = {};
  for (std::string name : {"halves", "floats", "copy"}) {
    Callable function(module, name);
    ValueList none(function.info().argument_count);
    NamedSizes sizes = chooseSizes(function.info(), none, {});
    double milliseconds = 0;
    for (int64_t rows = 64; rows <= kMostRows && milliseconds < kLongEnoughMilliseconds;
         rows *= 4) {
      for (auto &size : sizes)
        size.second = rows;
      std::vector<Value> inputs = completeInputs(function.info(), none, sizes, allocatorOf(device));
      function.call(inputs);
      Callable::Outcome outcome = function.call(inputs);
      uint64_t own = outcome.statistics.device_nanoseconds;
      milliseconds = own > 0 ? static_cast<double>(own) / 1e6 : outcome.milliseconds;
      uint64_t work =
          name == "copy" ? 2 * inputs[0].type.byteSize() : outcome.statistics.operations;
      double &roof = name == "copy" ? roofs.gigabytes : roofs.gigaOperations;
      roof = std::max(roof, static_cast<double>(work) / milliseconds / 1e6);
    }
  }
  return roofs;
}

} // namespace stepwell::tools
