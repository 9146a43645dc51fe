// Threads for the probes of the machine's limits, with as little overhead as threads can have.

#ifndef STEPWELL_BENCH_WORKER_TEAM_H
#define STEPWELL_BENCH_WORKER_TEAM_H

#include <atomic>
#include <cstdint>
#include <functional>
#include <sched.h>
#include <thread>
#include <vector>

namespace stepwell::bench {

/// One thread pinned to each CPU that the process may use, the creating thread among them. The
/// others spin between tasks.
class Team {
public:
  Team() {
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof(allowed), &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
      if (CPU_ISSET(cpu, &allowed))
        cpus.push_back(cpu);
    for (int64_t member = 1; member < size(); ++member)
      threads.emplace_back([this, member](const std::stop_token &stop) { serve(member, stop); });
    pin(0);
  }

  int64_t size() const { return std::ssize(cpus); }

  /// Runs `work` once on each thread, with that thread's number, and waits.
  void run(const std::function<void(int64_t)> &work) {
    task = &work;
    unfinished = size() - 1;
    ++tasksStarted;
    work(0);
    while (unfinished != 0) {
    }
  }

private:
  void pin(int64_t member) const {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpus.at(member), &one);
    sched_setaffinity(0, sizeof(one), &one);
  }

  void serve(int64_t member, const std::stop_token &stop) {
    pin(member);
    for (int64_t done = 0; !stop.stop_requested();) {
      if (done == tasksStarted)
        continue;
      (*task)(member);
      ++done;
      --unfinished;
    }
  }

  std::vector<int> cpus;
  const std::function<void(int64_t)> *task = nullptr;
  std::atomic<int64_t> tasksStarted = 0, unfinished = 0;
  std::vector<std::jthread> threads;
};

} // namespace stepwell::bench

#endif // STEPWELL_BENCH_WORKER_TEAM_H
