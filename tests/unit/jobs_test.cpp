#include <doctest/doctest.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "support/deadline.hpp"
#include "support/isolation.hpp"
#include "support/machine.hpp"
#include "support/shared_memo.hpp"
#include "support/temporary_directory.hpp"
#include "support/text.hpp"
#include "worker/supervisor.hpp"

namespace cubin::worker {
namespace {

/// Runs three cases with two helpers. Returns each one's name, or its first problem's kind.
std::string with_helpers(const Work& work, bool is_on_gpu = false) {
  std::vector<std::string> outcomes;
  const auto note = [&](std::size_t /*index*/, const Result& result) {
    outcomes.emplace_back(result.problems.empty() ? result.name : name_of(result.problems.front().kind));
  };
  supervise({.case_count = 3,
             .helper_count = 2,
             .is_on_gpu = is_on_gpu,
             .work = work,
             .on_wait = [](std::size_t) {},
             .on_result = note},
            Interruption());
  return joined(outcomes, " ");
}

/// Its name says which worker it came from.
Result named_after(const Turn& turn) {
  Result result;
  result.name = formatted("{}:{}", turn.index, turn.role.number);
  return result;
}

void hang(const Turn& turn) {
  Result timed_out;
  timed_out.add_problem({FindingKind::timeout, ""});
  turn.watchdog.arm(0.05, timed_out);
  ::pause();
}

TEST_CASE("helpers take cases of their own") { CHECK(with_helpers(named_after) == "0:0 1:1 2:2"); }

TEST_CASE("a case that lacks time or memory beside others runs again alone") {
  std::function<void(const Turn&)> trouble;
  SUBCASE("the watchdog ends it") { trouble = hang; }
  SUBCASE("a limit of its own passes") {
    trouble = [](const Turn& /*turn*/) {
      for (const Deadline deadline(0.2); !deadline.has_passed();) ::usleep(1000);
    };
  }
  SUBCASE("it is killed") {
    trouble = [](const Turn& /*turn*/) { std::raise(SIGKILL); };
  }
  SUBCASE("it asks to") {
    trouble = [](const Turn& /*turn*/) { throw MustRunAlone(); };
  }
  CHECK(with_helpers([&](const Turn& turn) {
          if (turn.mode != Assignment::Mode::alone) trouble(turn);
          return named_after(turn);
        }) == "0:0 1:0 2:0");
}

TEST_CASE("a case that hangs or crashes alone too is reported, and costs no other") {
  CHECK(with_helpers([](const Turn& turn) {
          if (turn.index == 0) hang(turn);
          if (turn.index == 1) std::raise(SIGKILL);
          return named_after(turn);
        }) == "timeout unsupported 2:2");
}

TEST_CASE("a kernel that hangs on a GPU gets no second chance, and helpers run no case there") {
  const Work work = [](const Turn& turn) {
    if (turn.index == 0) turn.announce({"sm_90"});
    if (turn.index == 0 && turn.mode != Assignment::Mode::alone) hang(turn);
    if (turn.role.compiles_for) ::pause();
    return named_after(turn);
  };
  CHECK(with_helpers(work, /*is_on_gpu=*/true) == "timeout 1:0 2:0");
}

TEST_CASE("processes share values and errors, but not shortages or unfinished work") {
  SharedMemo memo;
  const auto in_child = [&](const std::string& key, const std::function<std::string()>& make) {
    return run_isolated([&] { return memo.get(key, make); });
  };
  const auto own = [] { return std::string("own"); };
  in_child("value", [] { return "the child's"; });
  in_child("error", []() -> std::string { refuse("wrong"); });
  in_child("shortage", []() -> std::string { throw Shortage("no memory"); });
  in_child("killed", [] { return std::to_string(std::raise(SIGKILL)); });
  CHECK(memo.get("value", own) == "the child's");
  CHECK_THROWS_WITH_AS(memo.get("error", own), "wrong", Error);
  CHECK(memo.get("shortage", own) == "own");
  CHECK(memo.get("killed", own) == "own");
}

TEST_CASE("control groups limit the cores and the memory") {
  const TemporaryDirectory root;
  const auto write = [&](const std::string& name, const char* text) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    std::ofstream(root.path() / name) << text;
  };
  write("proc/meminfo", "MemTotal: 900 kB\nMemAvailable: 100 kB\n");
  CHECK(available_resources(root.path()).free_bytes == 100 << 10);
  SUBCASE("v2") {
    write("proc/self/cgroup", "0::/outer/inner\n");
    write("sys/fs/cgroup/outer/memory.max", "5000\n");
    write("sys/fs/cgroup/outer/memory.stat", "anon 1000\nfile 3000\n");
    write("sys/fs/cgroup/outer/cpu.max", "max 100000\n");
    write("sys/fs/cgroup/outer/inner/memory.max", "max\n");
    write("sys/fs/cgroup/outer/inner/cpu.max", "50000 100000\n");
  }
  SUBCASE("v1, in a container") {
    write("proc/self/cgroup", "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
    write("sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_rss 1000\n");
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  }
  CHECK(available_resources(root.path()).total_bytes == 5000);
  CHECK(available_resources(root.path()).free_bytes == 4000);
  CHECK(available_resources(root.path()).cores == 1);
}

}  // namespace
}  // namespace cubin::worker
