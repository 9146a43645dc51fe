// The machine's limits as jobs.
//
// A limit that is measured too low flatters whatever is compared with it, so each job is the
// fastest of several ways to do it.

#include "bench/worker/Clock.h"
#include "bench/worker/Job.h"
#include "bench/worker/Team.h"
#include "tools/Probes.h"

#include <algorithm>
#include <numeric>

namespace stepwell::bench {
namespace {

using probes::InstructionSet;
using probes::instructionSets;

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
