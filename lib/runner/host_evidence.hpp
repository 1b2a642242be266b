#pragma once

#include "data/evidence.hpp"
#include "runner/host_data.hpp"

namespace cubin::runner {

/// Answers a verdict's questions from the host's copies of the buffers, which must not change while it lives.
class HostEvidence final : public data::Evidence {
 public:
  explicit HostEvidence(const HostData& host) : host_(host), views_(host.views()) {}

  data::Survey survey(std::size_t index, const Deadline& deadline) override;
  unsigned weigh_assertion(std::size_t assertion, const Deadline& deadline) override;

 private:
  const HostData& host_;
  std::vector<expr::BufferView> views_;
};

}  // namespace cubin::runner
