#include <cstring>

#include <gantry/driver/region.hpp>
#include <gantry/launch/batch.hpp>

#include "batch/access_check.hpp"
#include "batch/batch_state.hpp"
#include "batch/graphviz.hpp"
#include "detail/nvtx.hpp"
#include "launch/shape.hpp"

namespace gantry {
namespace detail {
namespace {

/// Beyond this, a graph's memory and its time to build outweigh what it saves.
constexpr std::size_t most_nodes = 8192;

std::uint64_t hash_combine(std::uint64_t digest, const Step::Form& form) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  const std::uint64_t rest =
      static_cast<std::uint64_t>(form.kind) + (form.cooperative ? 8 : 0) +
      (form.programmatic ? 16 : 0) +
      (std::uint64_t{form.cluster.x + (form.cluster.y * 17) + (form.cluster.z * 289)} << 5U) +
      (static_cast<std::uint64_t>(form.priority.value_or(1)) << 20U);
  digest = (digest ^ form.subject ^ (rest << 32U)) * odd;
  return digest ^ (digest >> 29U);
}

BatchState& batch_in(const Unique<const Recorder>& handle, Where where) {
  return static_cast<BatchState&>(const_cast<Recorder&>(handle.require("batch", where)));
}

std::shared_ptr<BatchState> make_batch(const Context& context, StreamRef stream,
                                       const Reference& stream_owner, Where where) {
  const Operation call{state_of(context, where), "making a batch", {}, where};
  if (!call.owns(stream))
    throw ArgumentError("making a batch: the stream belongs to another context", where);
  // A graph runs on the multiprocessors of the context that it is built in, whatever its stream.
  return std::make_shared<BatchState>(call.context_of(stream), stream, stream_owner);
}

/// The batch's stream, such that a default stream stays that of the batch's context.
StreamRef pinned_to(const ContextState& context, StreamRef stream) {
  if (!context.is_green() || !is_default(stream.native())) return stream;
  return Operation::stream_in(context, stream.native());
}

}  // namespace

BatchState::BatchState(const Context& in, StreamRef on, Reference stream_owner)
    : BatchOwners{in, std::move(stream_owner)},
      Recorder(state_of(in), on.native()),
      target_(pinned_to(context, on)),
      claim_(context.services.claims.join(context, stream)) {}

BatchState::~BatchState() {
  discard();
  context.services.claims.leave(claim_);
}

Step& BatchState::add_step(Where where) {
  if (empty()) {
    recording_.steps.reserve(1);  // so that nothing throws once the stream is claimed
    context.services.claims.claim(claim_, where);
  }
  Step& step = recording_.steps.emplace_back();
  step.where = where;
  return step;
}

void BatchState::record(const Step::Form& form, const Step::Values& values, Where where) {
  Step& step = add_step(where);
  step.form = form;
  step.values = values;
  recording_.digest = hash_combine(recording_.digest, form);
}

void BatchState::record_launch(const FunctionState& function, Signature signature,
                               const LaunchConfig& config, const void** arguments, Where where) {
  const auto lock = keep_alive_.lock_for_recording();
  const std::size_t start = recording_.argument_bytes;
  const std::size_t end = start + ((function.block.size + 7) / 8 * 8);
  if (end > recording_.arguments.size()) recording_.arguments.resize(2 * end);
  std::byte* const block = recording_.arguments.data() + start;
  for (const auto [offset, size] : function.block.slots) {
    // A copy of a size that is known here is one instruction.
    if (size == 8) {
      std::memcpy(block + offset, *arguments++, 8);
    } else if (size == 4) {
      std::memcpy(block + offset, *arguments++, 4);
    } else {
      std::memcpy(block + offset, *arguments++, size);
    }
  }

  // Field by field: a copy of a whole step that has just been built stalls on its stores.
  Step& step = add_step(where);
  step.form.subject = function.id;
  step.form.programmatic = config.programmatic;
  if (config.cooperative || config.priority || config.cluster.x != 0) {
    step.form = {Step::Kind::launch, config.cooperative, config.programmatic,
                 config.cluster,     config.priority,    function.id};
  }
  step.values.grid = {config.grid.x, config.grid.y, config.grid.z};
  step.values.block = {config.block.x, config.block.y, config.block.z};
  step.values.size = config.shared_bytes;
  step.function = &function;
  step.types = signature.data();
  if (function.may_use_references) recording_.suits_graph = false;
  step.arguments = start;
  recording_.argument_bytes = end;
  recording_.digest = hash_combine(recording_.digest, step.form);
}

void BatchState::resolve_and_record(const FunctionState& function, Signature signature,
                                    const LaunchConfig& config, const void** arguments,
                                    Where where) {
  require_context(function.context, function.name, where);
  const bool needs_no_more = config.cluster == Dim3{0U, 0U, 0U} && !config.cooperative &&
                             (!config.programmatic || function.may_overlap());
  if (needs_no_more && is_common_shape(function, config.grid, config.block, config.shared_bytes))
    return record_launch(function, signature, config, arguments, where);
  if (LaunchConfig settled = config; resolve_shape(function, target_, settled, where))
    record_launch(function, signature, settled, arguments, where);
}

template <class Find, class Record>
void BatchState::with_accesses(Find find, Record record) {
  std::vector<MemoryAccess>& accesses = recording_.accesses;
  const std::size_t steps = recording_.steps.size();
  const std::size_t before = accesses.size();
  const auto finish = [&] {
    if (recording_.steps.size() == steps) accesses.resize(before);
  };
  try {
    find(static_cast<std::uint32_t>(steps));
    record();
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

void BatchState::launch(const FunctionState& function, Signature signature,
                        const LaunchConfig& config, const void** arguments,
                        const std::size_t* extents, Where where) {
  if (!is_concurrent) return resolve_and_record(function, signature, config, arguments, where);
  with_accesses(
      [&](std::uint32_t step) {
        add_accesses(function, {signature, arguments, extents, declared_}, step,
                     recording_.accesses, where);
        declared_.clear();
      },
      [&] { resolve_and_record(function, signature, config, arguments, where); });
}

void BatchState::declare(std::uint64_t address, std::size_t size, bool is_write) {
  if (is_concurrent && size != 0)
    declared_.push_back(
        {address, end_of(address, size), 0, 0, MemoryAccess::Cause::declared, is_write});
}

void BatchState::record_transfer(const Step::Form& form, const Step::Values& values, Where where) {
  if (!is_concurrent) return record(form, values, where);
  with_accesses(
      [&](std::uint32_t step) {
        const auto add = [&](std::uint64_t address, bool is_write) {
          recording_.accesses.push_back(
              {address, address + values.size, step, 0, MemoryAccess::Cause::transfer, is_write});
        };
        add(values.to, true);
        if (form.kind == Step::Kind::copy) add(values.from, false);
      },
      [&] { record(form, values, where); });
}

void BatchState::upload(std::uint64_t to, const void* bytes, std::size_t size, Where where) {
  const auto lock = keep_alive_.lock_for_recording();
  std::vector<std::byte>& all = recording_.uploads;
  const std::size_t start = (all.size() + 15) / 16 * 16;
  all.resize(start + size);
  std::memcpy(&all[start], bytes, size);
  // The dry-run driver runs no kernel, so there every upload is a copy.
  const std::size_t capacity = context.api.info.dry_run ? 0 : UploadKernels::capacity_for(size);
  record_transfer({.kind = Step::Kind::upload, .subject = capacity},
                  {.size = size, .to = to, .from = start}, where);
  if (capacity == 0) recording_.needs_staging = true;
}

void BatchState::copy(std::uint64_t to, std::uint64_t from, std::size_t size, bool is_local,
                      Where where) {
  const auto lock = keep_alive_.lock_for_recording();
  record_transfer({Step::Kind::copy}, {.size = size, .to = to, .from = from}, where);
  recording_.suits_graph = recording_.suits_graph && is_local;
}

void BatchState::fill(std::uint64_t to, unsigned word, std::size_t word_size, std::size_t count,
                      Where where) {
  const auto lock = keep_alive_.lock_for_recording();
  record_transfer(
      {.kind = word_size == 1 ? Step::Kind::fill_bytes : Step::Kind::fill_words, .subject = count},
      {.size = count * word_size, .to = to, .from = word}, where);
}

void BatchState::make_directly(const Step& step) {
  const auto size = static_cast<std::size_t>(step.values.size);
  const auto word = static_cast<unsigned>(step.values.from);
  const Region to{.context = &context, .address = step.values.to, .width = size};
  switch (step.form.kind) {
    case Step::Kind::launch:
      return launch_as(*step.function, {step.types, step.function->block.slots.size()}, target_,
                       step.config(), recording_.addresses(step), step.where);
    case Step::Kind::upload:
      return detail::upload(to, target_,
                            &recording_.uploads[static_cast<std::size_t>(step.values.from)], size,
                            step.where);
    case Step::Kind::copy:
      return detail::copy(to, {.context = &context, .address = step.values.from, .width = size},
                          target_, step.where);
    case Step::Kind::fill_bytes: return detail::fill(to, target_, &word, step.where);
    case Step::Kind::fill_words:
      return detail::fill({&context, to.address, sizeof word, size / sizeof word}, target_, &word,
                          step.where);
  }
}

void BatchState::make_all_directly() {
  for (std::uint32_t i = 0; i < recording_.steps.size(); ++i) {
    const Step& step = recording_.steps[i];
    if (is_concurrent && step.function != nullptr && is_checking()) {
      launch_and_check_promise(recording_, i, context, target_, [&] { make_directly(step); });
    } else {
      make_directly(step);
    }
  }
}

bool BatchState::replay(Where where) {
  const std::vector<Step>& steps = recording_.steps;
  const std::vector<std::byte>& uploads = recording_.uploads;
  const bool is_lone_transfer = steps.size() == 1 && steps.front().function == nullptr;
  if (is_checking() || !recording_.suits_graph || is_lone_transfer || steps.size() > most_nodes ||
      (recording_.needs_staging && uploads.size() > Staging::largest))
    return false;
  if (is_concurrent) {
    const Scheduler::Schedule& schedule = scheduler_.schedule(recording_.accesses, steps.size());
    recording_.edges = &schedule.edges;
    recording_.digest ^= schedule.digest;
  }
  const StreamOperation call{context, "submitting a batch", {}, target_, where};
  // A capture must own its nodes and bytes, which later submissions would change under it.
  Graph* graph = call.capture() == nullptr ? graphs_.find(context, recording_) : nullptr;
  if (graph == nullptr) return false;

  call.make_current();
  bool is_ready = true;
  const auto launch_graph = [&](const void* pinned) {
    is_ready = graph->prepare(call, recording_, pinned);
    if (is_ready) graph->launch(call);
  };
  if (!recording_.needs_staging) {
    launch_graph(nullptr);
  } else {
    context.services.staging.send(call, uploads.data(), uploads.size(), launch_graph);
  }
  if (!is_ready) {
    graphs_.drop_newest();
    return false;
  }
  for (const Step& step : std::span{steps}.last(std::min(steps.size(), LaunchLog::capacity))) {
    if (step.function != nullptr)
      context.services.launches.record(step.function->logged_name, step.where);
  }
  return true;
}

void BatchState::submit(Where where) {
  declared_.clear();
  if (empty()) return;
  const NvtxRange range{name};
  StreamClaims::release(claim_);
  try {
    if (!replay(where)) make_all_directly();
  } catch (...) {
    keep_alive_.clear();
    throw;
  }
  keep_alive_.clear();
}

void BatchState::discard() noexcept {
  declared_.clear();
  if (!empty()) StreamClaims::release(claim_);
  keep_alive_.clear();
}

}  // namespace detail

Batch::Batch(const Stream& stream, Where where)
    : state_(detail::make_batch(stream.context(where), {stream, where},
                                detail::Access::state(stream).share(), where)) {}

Batch::Batch(const Context& context, StreamRef stream, Where where)
    : state_(detail::make_batch(context, stream, {}, where)) {}

void Batch::configure(BatchOptions options) noexcept {
  detail::BatchState& batch = detail::batch_in(state_, {});
  batch.is_concurrent = options.concurrent;
  batch.name = std::move(options.name);
}

Batch& Batch::declare(std::uint64_t address, std::size_t size, bool is_write, Where where) {
  detail::batch_in(state_, where).declare(address, size, is_write);
  return *this;
}

std::string Batch::graphviz(Where where) const {
  const detail::BatchState& batch = detail::batch_in(state_, where);
  return detail::graphviz_of(batch.recording(), batch.is_concurrent);
}

void Batch::submit(Where where) { detail::batch_in(state_, where).submit(where); }

void Batch::discard() noexcept {
  if (state_.get() != nullptr) detail::batch_in(state_, {}).discard();
}

bool Batch::empty() const noexcept {
  return state_.get() == nullptr || detail::batch_in(state_, {}).empty();
}

}  // namespace gantry
