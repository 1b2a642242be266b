#include "support/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>

namespace cubin {

std::uint64_t usable_cores() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::max(1U, std::thread::hardware_concurrency());
  return static_cast<std::uint64_t>(CPU_COUNT(&allowed));
}

std::vector<std::jthread> start_threads(std::uint64_t count, const std::function<void()>& work) {
  std::vector<std::jthread> threads;
  try {
    while (threads.size() < count) threads.emplace_back(work);
  } catch (const std::system_error&) {
    // A limit on processes or on address space. The caller's own thread can do all the work.
  }
  return threads;
}

void parallel_for(std::uint64_t count, std::uint64_t piece,
                  const std::function<void(std::uint64_t, std::uint64_t)>& work) {
  std::atomic<std::uint64_t> next = 0;
  std::mutex failure_lock;
  std::exception_ptr failure;
  std::uint64_t failure_begin = count;

  // Pieces are handed out in order, so every piece before a failed one has started and will finish.
  const auto take_pieces = [&] {
    for (std::uint64_t begin = next.fetch_add(piece); begin < count; begin = next.fetch_add(piece)) {
      try {
        work(begin, std::min(count, begin + piece));
      } catch (...) {
        next = count;
        const std::scoped_lock lock(failure_lock);
        if (begin < failure_begin) {
          failure_begin = begin;
          failure = std::current_exception();
        }
      }
    }
  };

  const std::uint64_t threads = count <= piece ? 1 : std::min(usable_cores(), (count + piece - 1) / piece);
  std::vector<std::jthread> helpers = start_threads(threads - 1, std::cref(take_pieces));
  take_pieces();
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace cubin
