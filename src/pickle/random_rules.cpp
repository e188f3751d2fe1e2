#include <array>

#include "pickle/names.h"
#include "pickle/own_rules.h"

// numpy's random generators. Older releases give the bit generator by name, and put its state in
// that of its owner; newer ones pickle it as an object of its own.

namespace firkin::pickle {
namespace {

constexpr auto kBitGenerators = std::to_array<Name>({
    {"numpy.random._mt19937", "MT19937"},
    {"numpy.random._pcg64", "PCG64"},
    {"numpy.random._pcg64", "PCG64DXSM"},
    {"numpy.random._philox", "Philox"},
    {"numpy.random._sfc64", "SFC64"},
});

/// The class that `given` is, or is the name of.
std::optional<NodeId> bit_generator_class(Draft& draft, NodeId given) {
  if (draft.is(given, Kind::Global)) return given;
  for (const auto& [module, name] : kBitGenerators) {
    if (draft.graph().is_text(given, name)) return draft.global(module, name);
  }
  return std::nullopt;
}

/// The first argument, or the name that it defaults to. Nothing for an object of another layout.
std::optional<NodeId> first_argument(Draft& draft, const ObjectNode& call) {
  const auto args = draft.parts(call.args);
  const bool usual_maker =
      args.size() < 2 || draft.is_global(args[1], "numpy.random._pickle", "__bit_generator_ctor");
  if (call.how != How::Call || args.size() > 2 || !usual_maker || call.items != kNone ||
      call.entries != kNone || call.setter != kNone) {
    return std::nullopt;
  }
  return args.empty() ? draft.graph().add_str("MT19937") : args[0];
}

/// The bit generator that an owner was given, or a new one with `state`.
std::optional<NodeId> owned_bit_generator(Draft& draft, NodeId given, NodeId state) {
  if (draft.is(given, Kind::Object)) return given;
  const auto type = bit_generator_class(draft, given);
  if (!type || !draft.is(state, Kind::Dict)) return std::nullopt;
  return draft.adapted(*type, "numpy.bit_generator", {{"state", state}, {"seed_seq", kNone}});
}

bool bit_generator(Draft& draft, NodeId id) {
  const ObjectNode call(draft.graph(), id);
  const auto given = first_argument(draft, call);
  const auto type = given ? bit_generator_class(draft, *given) : std::nullopt;
  const auto state =
      draft.is(call.state, Kind::Tuple) ? draft.parts(call.state) : std::vector{call.state, kNone};
  if (!type || state.size() != 2) return false;
  draft.adapt(id, *type, "numpy.bit_generator", {{"state", state[0]}, {"seed_seq", state[1]}});
  return true;
}

bool generator(Draft& draft, NodeId id) {
  const ObjectNode call(draft.graph(), id);
  const auto given = first_argument(draft, call);
  const auto bits = given ? owned_bit_generator(draft, *given, call.state) : std::nullopt;
  if (!bits || (bits == given && call.state != kNone)) return false;
  draft.adapt(id, draft.global("numpy.random._generator", "Generator"), "numpy.generator",
              {{"bit_generator", *bits}});
  return true;
}

/// Before numpy 1.17 the state is `("MT19937", key, position, has_gauss, gauss)`.
NodeId legacy_state_as_dict(Draft& draft, NodeId state) {
  const auto parts = draft.parts(state);
  if (!draft.is(state, Kind::Tuple) || parts.size() != 5) return state;
  return draft.dict({{"bit_generator", parts[0]},
                     {"state", draft.dict({{"key", parts[1]}, {"pos", parts[2]}})},
                     {"has_gauss", parts[3]},
                     {"gauss", parts[4]}});
}

bool random_state(Draft& draft, NodeId id) {
  Graph& graph = draft.graph();
  const ObjectNode call(graph, id);
  const auto given = first_argument(draft, call);
  const NodeId state = legacy_state_as_dict(draft, call.state);
  const auto has_gauss = draft.find(state, "has_gauss");
  const auto gauss = draft.find(state, "gauss");
  if (!given || !draft.is(state, Kind::Dict) || !has_gauss || !gauss) return false;
  std::vector<NodeId> rest;
  const auto pairs = draft.parts(state);
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    if (graph.is_text(pairs[i], "has_gauss") || graph.is_text(pairs[i], "gauss")) continue;
    rest.insert(rest.end(), {pairs[i], pairs[i + 1]});
  }
  const auto bits = owned_bit_generator(draft, *given, graph.add_node(Kind::Dict, rest));
  if (!bits) return false;
  draft.adapt(id, draft.global("numpy.random.mtrand", "RandomState"), "numpy.random_state",
              {{"bit_generator", *bits}, {"has_gauss", *has_gauss}, {"gauss", *gauss}});
  return true;
}

/// Cython lists the fields by name: entropy, n_children_spawned, pool, pool_size, spawn_key.
bool seed_sequence(Draft& draft, NodeId id) {
  const ObjectNode call(draft.graph(), id);
  const auto args = draft.parts(call.args);
  if (call.how != How::Call || args.size() != 3) return false;
  const auto state = draft.parts(args[2] == kNone ? call.state : args[2]);
  if (state.size() != 5) return false;
  draft.adapt(id, args[0], "numpy.seed_sequence",
              {{"entropy", state[0]},
               {"spawn_key", state[4]},
               {"pool_size", state[3]},
               {"n_children_spawned", state[1]}});
  return true;
}

constexpr auto kRules = std::to_array<Rule>({
    {"numpy.random", "__RandomState_ctor", random_state},
    {"numpy.random._pickle", "__bit_generator_ctor", bit_generator},
    {"numpy.random._pickle", "__generator_ctor", generator},
    {"numpy.random._pickle", "__randomstate_ctor", random_state},
    {"numpy.random.bit_generator", "__pyx_unpickle_SeedSequence", seed_sequence},
});

}  // namespace

std::span<const Rule> random_rules() { return kRules; }

}  // namespace firkin::pickle
