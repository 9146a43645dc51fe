// Searches the schedules of a program's hot kernels, by climbing from each one's default.
//
// Kernels do not depend on each other's schedules, and a profile times each apart. So one compile,
// a *trial*, tries a candidate for every hot kernel at once.

#ifndef STEPWELL_TOOLS_TUNER_H
#define STEPWELL_TOOLS_TUNER_H

#include "compiler/Compiler.h"
#include "tools/Profile.h"

#include <deque>
#include <set>

namespace stepwell::tools {

/// The program with some schedules, ready to call.
struct Build {
  Callable function;
  std::vector<TunableKernel> kernels;
};

struct KernelSearch {
  std::string name;
  TuningKey key;
  std::string location;
  double defaultMilliseconds;
  /// Empty while the default leads.
  std::string best = {};
  double speedup = 1;
  size_t trials = 0;
  std::deque<std::string> queue = {};
  std::set<std::string> seen = {};
};

class Tuner {
public:
  struct Hooks {
    /// Throws `Error` if the program does not compile with those.
    std::function<Build(const Tuning &)> build;
    std::function<bool()> mustStop;
    /// Told of each winner, and of a stored schedule that loses to the default, with no `best`.
    std::function<void(const KernelSearch &)> record;
    std::function<void(const std::string &)> warn;
  };

  /// `results` are those of the first call of `plain`. `stored` is tried first.
  Tuner(Hooks hooks, Build plain, std::vector<Value> inputs, std::vector<Value> results,
        const Tuning &stored);

  /// Runs one trial. False if nothing is left to try.
  bool step();

  /// The hottest first.
  const std::vector<KernelSearch> &getSearches() const { return searches; }

private:
  /// A schedule for some of the searches, by their numbers.
  using Trial = std::map<size_t, std::string>;
  /// For each of those, the default's time over the candidate's in every round.
  using Ratios = std::map<size_t, std::vector<double>>;

  Trial takeTrial();
  std::optional<Build> buildChecked(const Trial &trial);
  void reject(const Trial &trial, const std::string &why);
  std::optional<Ratios> race(const Build &candidate, const Trial &trial, size_t rounds);
  void judge(const Trial &trial, const Build &candidate);

  Hooks hooks;
  Build plain;
  std::vector<Value> inputs;
  std::vector<Value> expected;
  const Tuning &stored;
  /// Whether times are a simulator's estimates, which have no noise.
  bool isExact;
  size_t callsPerTurn = 1;
  std::vector<KernelSearch> searches;
  /// Parts of a trial that failed, which run before any new one.
  std::deque<Trial> suspects;
};

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_TUNER_H
