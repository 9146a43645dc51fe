#include "tools/Probes.h"

namespace stepwell::probes {

namespace {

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

} // namespace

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

} // namespace stepwell::probes
