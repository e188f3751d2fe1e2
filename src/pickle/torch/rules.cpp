#include "pickle/libraries/libraries.h"
#include "pickle/torch/storages.h"
#include "pickle/torch/tensors.h"

namespace firkin::pickle {
namespace {

NodeId parameter_class(const Form& object) {
  return object.draft().global("torch.nn.parameter", "Parameter");
}

void tensor(const Form& object) {
  object.arguments(0, SIZE_MAX);
  rebuild_tensor(object.callee(), object.slot(ObjectNode::kArgs)).store_in(object);
}

/// (function, class, its arguments, state), for a subclass or a tensor with attributes.
void typed_tensor(const Form& object) {
  const auto args = object.arguments(4, 4);
  Tensor made = rebuild_tensor(args[0], args[2]);
  if (made.type != kNone && made.type != args[1]) unknown_form();
  made.type = args[1];
  made.attributes = args[3];
  made.store_in(object);
}

/// (data, requires_grad, hooks[, state])
void parameter(const Form& object) {
  const auto args = object.arguments(3, 4);
  Tensor made = Tensor::from(args[0]);
  made.set_autograd(args[1], args[2]);
  made.type = parameter_class(object);
  if (args.size() == 4) made.attributes = args[3];
  made.store_in(object);
}

/// 0.4 calls the class with (data, requires_grad). Before, a parameter or a variable had the state
/// (data, grad, hooks, requires_grad, volatile).
void old_variable(const Form& object) {
  const bool is_called = object.state().is_none();
  const auto parts = is_called ? object.arguments(2, 2) : object.only_state().items(5, 5);
  Tensor made = Tensor::from(parts[0]);
  made.set_autograd(parts[is_called ? 1 : 3], is_called ? object.at(kNone) : parts[2]);
  if (object.class_name() == "Parameter") made.type = parameter_class(object);
  made.store_in(object);
}

/// (requires_grad). A buffer's constructor also marks it as one.
void lazy_tensor(const Form& object) {
  Draft& draft = object.draft();
  const TorchDType* dtype = find_torch_dtype("float32");
  const bool requires_grad = object.arguments(1, 1)[0].integer() != 0;
  Tensor made{.data = add_empty(draft, *dtype, {0}),
              .dtype = dtype,
              .requires_grad = requires_grad,
              .type = object.callee()};
  if (object.class_name() == "UninitializedBuffer")
    made.attributes = draft.dict({{"persistent", kTrue}, {"_is_buffer", kTrue}});
  made.store_in(object);
}

/// Generator(device), and then (seed, offset, state), of which the last holds the others too.
void generator(const Form& object) {
  object.expect_no_contents();
  const NodeId device = device_name(object.slot(ObjectNode::kArgs).items(1, 1)[0]);
  const NodeId state = Tensor::from(object.state().items(3, 3)[2]).data;
  object.adapt("torch._C", "Generator", "torch_tensors.generator",
               {{"device", device == kNone ? object.add_text("cpu") : device}, {"state", state}});
}

void layout(const Form& object) {
  const std::string name = object.arguments(1, 1)[0].text();
  if (!is_word_of(name,
                  "torch.strided torch.jagged torch._mkldnn torch.sparse_coo torch.sparse_csr "
                  "torch.sparse_csc torch.sparse_bsr torch.sparse_bsc")) {
    unknown_form();
  }
  object.draft().replace(object, object.draft().global("torch", name.substr(name.find('.') + 1)));
}

/// Up to 1.2 each module held this, and PyTorch now makes it None.
void backend(const Form& object) {
  object.arguments(0, 0);
  object.draft().replace(object, kNone);
}

/// Before 1.8 there were no projections. The audit needs what `__setstate__` would fill in.
void lstm(const Form& object) {
  Attributes state(object.only_state());
  if (state.has("proj_size")) unknown_form();
  state.set("proj_size", object.add_int(0));
  state.store_in(object);
}

}  // namespace

void add_torch(Table& table) {
  table.rule<tensor>("torch._utils", tensor_rebuilders());
  table.rule<parameter>("torch._utils", "_rebuild_parameter _rebuild_parameter_with_state");
  table.rule<typed_tensor>("torch._tensor", "_rebuild_from_type _rebuild_from_type_v2");
  table.rule<old_variable>("torch.nn.parameter", "Parameter");
  table.rule<old_variable>("torch.autograd.variable", "Variable");
  table.rule<lazy_tensor>("torch.nn.parameter", "UninitializedParameter UninitializedBuffer");
  table.rule<generator>("torch._C", "Generator");
  table.rule<layout>("torch.serialization", "_get_layout");
  table.rule<backend>("torch.nn.backends.thnn", "_get_thnn_function_backend");
  table.rule<lstm>("torch.nn.modules.rnn", "LSTM");
  // These are understood where they are met. Any other call of one needs trust.
  const Rewrite decline = [](Draft&, NodeId) { return false; };
  table.add("torch torch.cuda", storage_class_names(), decline);
  table.add("torch._C", "_VariableFunctionsClass", decline);
  table.add("torch.storage", "_load_from_bytes", decline);

  table.move("torch.tensor", "", "torch._tensor");
  table.move("torch.tensor torch._tensor", "Tensor", "torch");
  table.move("torch torch.storage", "_UntypedStorage", "torch.storage", "UntypedStorage");
}

}  // namespace firkin::pickle
