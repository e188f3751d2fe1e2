#include "codec/claims.h"

#include "codec/boosters/boosters.h"
#include "codec/forest/forest.h"

namespace firkin {

std::vector<Claim> find_claims(const Graph& graph, const std::vector<NodeId>& buffers) {
  using Finder = std::vector<Claim> (*)(const Graph&, const std::vector<NodeId>&);
  static const std::vector<Finder> finders{claim_forests, claim_boosters};
  std::vector<Claim> claims;
  for (const Finder find : finders) {
    for (Claim& claim : find(graph, buffers)) claims.push_back(std::move(claim));
  }
  return claims;
}

}  // namespace firkin
