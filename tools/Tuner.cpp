#include "tools/Tuner.h"

#include "tools/Comparison.h"
#include "tools/Error.h"

#include <algorithm>
#include <cmath>

namespace stepwell::tools {

/// A kernel with less of a call's time is left alone.
constexpr double kLeastShare = 0.01;
/// A winner is this much faster than the leader in two races, and beats the default in all but
/// `kMostLosses` rounds of the second. Chance does that about once in 4,000 times.
constexpr double kMargin = 1.02;
constexpr size_t kFirstRounds = 5;
constexpr size_t kSecondRounds = 16;
constexpr size_t kMostLosses = 1;
constexpr double kTurnMilliseconds = 5;

/// Sums may be reordered, so floats need only agree to a small part of the largest of them.
static std::optional<std::string> findDifference(const Value &actual, const Value &expected) {
  const ElementTypeInfo &part = expected.type.info().part();
  double largest = 0;
  for (size_t i = 0; part.kind == NumberKind::Float && i < expected.type.numberCount(); ++i)
    if (double size = std::fabs(part.decodeFloat(expected.load(i))); std::isfinite(size))
      largest = std::max(largest, size);
  // A scalar would have to be equal.
  Value tensor = actual;
  tensor.type.isScalar = false;
  return findMismatch(tensor, expected,
                      {.f16 = 4e-3 * largest,
                       .bf16 = 3e-2 * largest,
                       .f32 = 2e-4 * largest,
                       .f64 = 1e-10 * largest,
                       .relative = 0});
}

/// Packing a constant gives a kernel a longer name.
static bool isNamed(const std::string &profiled, const TunableKernel &kernel) {
  return profiled == kernel.name || profiled.starts_with(kernel.name + "_packed");
}

static KernelProfile findProfile(const Build &build, const Profile &profile, const TuningKey &key) {
  KernelProfile sum;
  for (const auto &[name, part] : profile) {
    if (std::ranges::any_of(build.kernels, [&](const TunableKernel &kernel) {
          return kernel.key == key && isNamed(name, kernel);
        })) {
      sum.location = part.location;
      sum.milliseconds += part.milliseconds;
    }
  }
  return sum;
}

static void enqueueNeighbours(KernelSearch &search, const Build &build) {
  const TunableKernel &kernel = *std::ranges::find(build.kernels, search.key, &TunableKernel::key);
  search.seen.insert(kernel.schedule);
  std::vector<std::string> fresh;
  for (const std::string &neighbour : kernel.neighbours)
    if (search.seen.insert(neighbour).second)
      fresh.push_back(neighbour);
  search.queue.insert(search.queue.begin(), fresh.begin(), fresh.end());
}

Tuner::Tuner(Hooks hooks, Build given, std::vector<Value> values, std::vector<Value> results,
             const Tuning &stored)
    : hooks(std::move(hooks)), plain(std::move(given)), inputs(std::move(values)),
      expected(std::move(results)), stored(stored),
      isExact(plain.function.program().simulatedMilliseconds()) {
  Profile profile = sumByKernel(profileCall(plain.function, inputs));
  double total = 0;
  for (const auto &entry : profile)
    total += entry.second.milliseconds;
  if (!isExact)
    callsPerTurn = static_cast<size_t>(std::clamp(kTurnMilliseconds / total, 1.0, 100.0));

  for (const TunableKernel &kernel : plain.kernels) {
    KernelProfile own = findProfile(plain, profile, kernel.key);
    if (own.milliseconds <= kLeastShare * total ||
        std::ranges::count(searches, kernel.key, &KernelSearch::key) > 0)
      continue;
    KernelSearch &search = searches.emplace_back(
        KernelSearch{kernel.name, kernel.key, own.location, own.milliseconds});
    enqueueNeighbours(search, plain);
    if (auto entry = stored.find(kernel.key); entry != stored.end()) {
      std::erase(search.queue, entry->second.schedule);
      search.queue.push_front(entry->second.schedule);
      search.seen.insert(entry->second.schedule);
    }
  }
  std::ranges::sort(searches, std::greater(), &KernelSearch::defaultMilliseconds);
}

Tuner::Trial Tuner::takeTrial() {
  Trial trial;
  if (!suspects.empty()) {
    trial = std::move(suspects.front());
    suspects.pop_front();
    return trial;
  }
  for (size_t i = 0; i < searches.size(); ++i) {
    if (searches[i].queue.empty())
      continue;
    trial[i] = std::move(searches[i].queue.front());
    searches[i].queue.pop_front();
  }
  return trial;
}

bool Tuner::step() {
  Trial trial = takeTrial();
  if (trial.empty())
    return false;
  if (std::optional<Build> candidate = buildChecked(trial))
    judge(trial, *candidate);
  return true;
}

std::optional<Build> Tuner::buildChecked(const Trial &trial) {
  Tuning tuning;
  for (const auto &[i, schedule] : trial)
    tuning[searches[i].key] = {schedule};
  try {
    Build candidate = hooks.build(tuning);
    std::vector<Value> results = candidate.function.call(inputs).results;
    for (size_t i = 0; i < results.size(); ++i)
      if (std::optional<std::string> difference = findDifference(results[i], expected[i]))
        throw Error("result " + std::to_string(i) + " is not the default's: " + *difference);
    return candidate;
  } catch (const Error &error) {
    reject(trial, error.what());
    return std::nullopt;
  }
}

/// Halves a trial until one candidate is left to blame.
void Tuner::reject(const Trial &trial, const std::string &why) {
  if (trial.size() > 1) {
    auto middle = std::next(trial.begin(), std::ssize(trial) / 2);
    suspects.emplace_back(trial.begin(), middle);
    suspects.emplace_back(middle, trial.end());
    return;
  }
  const auto &[i, schedule] = *trial.begin();
  ++searches[i].trials;
  hooks.warn(searches[i].name + " is not tuned to " + schedule + ": " + why);
}

std::optional<Tuner::Ratios> Tuner::race(const Build &candidate, const Trial &trial,
                                         size_t rounds) {
  auto takeTurn = [&](const Build &build) {
    std::map<size_t, std::vector<double>> times;
    for (size_t call = 0; call < callsPerTurn; ++call) {
      Profile profile = sumByKernel(profileCall(build.function, inputs));
      for (const auto &entry : trial)
        times[entry.first].push_back(
            findProfile(build, profile, searches[entry.first].key).milliseconds);
    }
    return times;
  };
  Ratios ratios;
  for (size_t round = 0; round < rounds; ++round) {
    if (hooks.mustStop())
      return std::nullopt;
    // Neither always finds the caches as the other leaves them.
    bool isDefaultFirst = round % 2 == 0;
    auto first = takeTurn(isDefaultFirst ? plain : candidate);
    auto second = takeTurn(isDefaultFirst ? candidate : plain);
    for (auto &[i, times] : isDefaultFirst ? second : first)
      if (double own = medianOf(times); own > 0)
        ratios[i].push_back(medianOf((isDefaultFirst ? first : second)[i]) / own);
  }
  return ratios;
}

void Tuner::judge(const Trial &trial, const Build &candidate) {
  std::optional<Ratios> ratios = race(candidate, trial, isExact ? 1 : kFirstRounds);
  if (!ratios)
    return;
  auto leads = [&](size_t i, std::vector<double> &own) {
    return medianOf(own) > searches[i].speedup * (isExact ? 1.001 : kMargin);
  };
  Trial finalists;
  for (auto &[i, own] : *ratios) {
    KernelSearch &search = searches[i];
    ++search.trials;
    // One that no longer fits has become the default.
    bool isTaken =
        std::ranges::find(candidate.kernels, search.key, &TunableKernel::key)->schedule ==
        trial.at(i);
    auto entry = stored.find(search.key);
    if (isTaken && leads(i, own))
      finalists[i] = trial.at(i);
    else if (entry != stored.end() && entry->second.schedule == trial.at(i) &&
             (!isTaken || own.back() <= 1))
      hooks.record(search);
  }
  if (!isExact && !finalists.empty())
    ratios = race(candidate, finalists, kSecondRounds);
  if (!ratios)
    return;
  for (const auto &[i, schedule] : finalists) {
    std::vector<double> &own = (*ratios)[i];
    if (own.empty() || !leads(i, own) ||
        (!isExact && own[std::min(kMostLosses, own.size() - 1)] <= 1))
      continue;
    searches[i].best = schedule;
    searches[i].speedup = medianOf(own);
    enqueueNeighbours(searches[i], candidate);
    hooks.record(searches[i]);
  }
}

} // namespace stepwell::tools
