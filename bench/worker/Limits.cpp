// The machine's limits as jobs: multiply-adds with no memory, and reads and copies with no
// arithmetic.
//
// A limit that is measured too low flatters whatever is compared with it, so each job is the
// fastest of several ways to do it.

#include "bench/worker/Clock.h"
#include "bench/worker/Job.h"
#include "bench/worker/Team.h"

#include <algorithm>
#include <numeric>

namespace stepwell::bench {
namespace {

struct Copy {
  const char *from;
  /// To a second source, or zero.
  int64_t apart;
  char *to;
  int64_t bytes;
  int streams;
  bool bypassesCaches;
};

/// A template, so that each instruction set's entry point inlines it with its own registers.
template <int Bytes, int Registers>
struct Kernels {
  using Floats [[gnu::vector_size(Bytes)]] = float;
  using Words [[gnu::vector_size(Bytes)]] = uint64_t;

  /// Enough independent chains to fill every pipeline, and few enough to stay in registers.
  [[gnu::always_inline]] static void multiplyAdd(int64_t operations) {
    constexpr int kChains = Registers * 3 / 4;
    constexpr int64_t kOperationsPerStep = 2 * kChains * (Bytes / sizeof(float));
    volatile float opaque = 1e-12F;
    Floats factor = Floats{} + opaque, sums[kChains];
    for (int chain = 0; chain < kChains; ++chain)
      sums[chain] = Floats{} + (opaque + chain);
    for (int64_t left = operations; left > 0; left -= kOperationsPerStep) {
#pragma unroll
      for (Floats &sum : sums)
        sum += sum * factor;
    }
    // Every lane is used, or the compiler could narrow the vectors.
    [[maybe_unused]] volatile Floats sink;
#pragma unroll
    for (Floats &sum : sums)
      sink = sum;
  }

  /// Walks `streams` equal parts of the range side by side, prefetching `ahead` bytes if not zero.
  [[gnu::always_inline]] static void read(const char *data, int64_t bytes, int streams, int ahead) {
    constexpr int kLineBytes = 64;
    int64_t length = bytes / streams / kLineBytes * kLineBytes;
    Words folded[kLineBytes / Bytes] = {};
    for (const char *first = data; first < data + length; first += kLineBytes) {
      for (int stream = 0; stream < streams; ++stream) {
        const char *line = first + stream * length;
        if (ahead != 0)
          __builtin_prefetch(line + ahead);
#pragma unroll
        for (int part = 0; part < kLineBytes / Bytes; ++part)
          folded[part] ^= reinterpret_cast<const Words *>(line)[part];
      }
    }
    [[maybe_unused]] volatile Words sink;
#pragma unroll
    for (Words &words : folded)
      sink = words;
  }

  /// Walks equal parts of the range side by side.
  template <bool BypassesCaches>
  [[gnu::always_inline]] static void copy(const Copy &job) {
    constexpr int kLineBytes = 64;
    int64_t length = job.bytes / job.streams;
    for (int64_t first = 0; first < length; first += kLineBytes) {
      for (int64_t at = first; at < job.bytes; at += length) {
#pragma unroll
        for (int part = 0; part < kLineBytes; part += Bytes) {
          Words words = *reinterpret_cast<const Words *>(job.from + at + part);
          if (job.apart != 0)
            words += *reinterpret_cast<const Words *>(job.from + job.apart + at + part);
          auto *to = reinterpret_cast<Words *>(job.to + at + part);
          if (BypassesCaches)
            __builtin_nontemporal_store(words, to);
          else
            *to = words;
        }
      }
    }
  }
};

struct InstructionSet {
  const char *name;
  void (*multiplyAdd)(int64_t operations);
  void (*read)(const char *data, int64_t bytes, int streams, int ahead);
  void (*copy)(const Copy &job);
};

#define INSTRUCTION_SET(NAME, FEATURES, BYTES, REGISTERS)                                          \
  InstructionSet {                                                                                 \
    NAME,                                                                                          \
        [](int64_t operations) __attribute__((target(FEATURES), min_vector_width(8 * (BYTES)))) {  \
          Kernels<BYTES, REGISTERS>::multiplyAdd(operations);                                      \
        },                                                                                         \
        [](const char *data, int64_t bytes, int streams, int ahead)                                \
            __attribute__((target(FEATURES), min_vector_width(8 * (BYTES)))) {                     \
              Kernels<BYTES, REGISTERS>::read(data, bytes, streams, ahead);                        \
            },                                                                                     \
        [](const Copy &job) __attribute__((target(FEATURES), min_vector_width(8 * (BYTES)))) {     \
          job.bypassesCaches ? Kernels<BYTES, REGISTERS>::copy<true>(job)                          \
                             : Kernels<BYTES, REGISTERS>::copy<false>(job);                        \
        }                                                                                          \
  }

/// Those that this CPU has, the widest last.
std::vector<InstructionSet> instructionSets() {
#if defined(__x86_64__)
  std::vector<InstructionSet> sets{INSTRUCTION_SET("SSE2", "sse2", 16, 16)};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    sets.push_back(INSTRUCTION_SET("AVX2", "avx2,fma", 32, 16));
  if (__builtin_cpu_supports("avx512f"))
    sets.push_back(INSTRUCTION_SET("AVX-512", "avx512f", 64, 32));
  return sets;
#else
  return {INSTRUCTION_SET("NEON", "neon", 16, 32)};
#endif
}

Job fastest(const std::vector<Job> &jobs, int rounds) {
  std::vector<std::vector<double>> seconds(jobs.size());
  for (int round = 0; round < rounds; ++round)
    for (size_t index = 0; index < jobs.size(); ++index)
      seconds[index].push_back(secondsPerCall(jobs[index].call, 1));
  for (std::vector<double> &times : seconds)
    std::ranges::sort(times);
  // Noise only adds time, and a busy spell can cover half of these few rounds.
  auto quartile = [](const std::vector<double> &times) { return times[times.size() / 4]; };
  return jobs[std::ranges::min_element(seconds, {}, quartile) - seconds.begin()];
}

} // namespace

Job makeFmaPeak(const Setup &setup) {
  auto team = std::make_shared<Team>();
  int64_t share = setup.number("operations") / team->size();
  std::vector<Job> jobs;
  for (InstructionSet set : instructionSets())
    jobs.push_back({set.name, "", [=] { team->run([&](int64_t) { set.multiplyAdd(share); }); }});
  return fastest(jobs, /*rounds=*/3);
}

Job makeRead(const Setup &setup) {
  constexpr int64_t kPageBytes = 4096;
  auto team = std::make_shared<Team>();
  int64_t share = (setup.number("bytes") / team->size() + kPageBytes - 1) / kPageBytes * kPageBytes;
  int64_t piece = share * team->size();
  int64_t pieces = setup.number("buffer-bytes") / piece + 1;
  // A page more, for the prefetches past the end.
  auto buffer = std::make_shared<Buffer>(pieces * piece + kPageBytes);
  // No two pages are equal, so a hypervisor cannot merge them into one that stays in the cache.
  std::span words(buffer->data<uint64_t>(), buffer->size() / sizeof(uint64_t));
  std::iota(words.begin(), words.end(), 0);
  auto piecesRead = std::make_shared<int64_t>(0);

  InstructionSet set = instructionSets().back();
  std::vector<Job> jobs;
  for (int streams : {1, 2, 3, 4, 6, 8, 12}) {
    for (int ahead : {0, 512, 2048}) {
      std::string name = std::to_string(streams) + (streams == 1 ? " stream" : " streams");
      jobs.push_back({name + (ahead != 0 ? ", prefetched" : ""), "", [=] {
                        const char *data = buffer->data<char>() + (*piecesRead)++ % pieces * piece;
                        team->run([&](int64_t member) {
                          set.read(data + member * share, share, streams, ahead);
                        });
                      }});
    }
  }
  return fastest(jobs, /*rounds=*/setup.number("bytes") > 64 << 20 ? 3 : 9);
}

Job makeCopy(const Setup &setup) {
  constexpr int64_t kPageBytes = 4096;
  auto team = std::make_shared<Team>();
  int64_t share = (setup.number("bytes") / team->size() + kPageBytes - 1) / kPageBytes * kPageBytes;
  int64_t whole = share * team->size();
  int64_t sources = setup.number("sources");
  auto buffer = std::make_shared<Buffer>((sources + 1) * whole);
  std::span words(buffer->data<uint64_t>(), buffer->size() / sizeof(uint64_t));
  std::iota(words.begin(), words.end(), 0);

  InstructionSet set = instructionSets().back();
  std::vector<Job> jobs;
  for (int streams : {1, 2, 4}) {
    for (bool bypassesCaches : {false, true}) {
      std::string name = std::to_string(streams) + (streams == 1 ? " stream" : " streams");
      jobs.push_back(
          {name + (bypassesCaches ? ", past the caches" : ""), "", [=] {
             team->run([&](int64_t member) {
               char *to = buffer->data<char>() + member * share;
               set.copy({to + whole, sources > 1 ? whole : 0, to, share, streams, bypassesCaches});
             });
           }});
    }
  }
  return fastest(jobs, /*rounds=*/3);
}

} // namespace stepwell::bench
