#include "tests/support/emulated_gpu.hpp"

#include <fmt/format.h>

#include <cstring>

#include "kernels/cpu/library.hpp"
#include "tests/support/fibers.hpp"
#include "tests/support/lazy_streams.hpp"

namespace halocline::test {
namespace {

struct QueuedKernel {
  /// It has the code of the call, so it must be destroyed last.
  std::shared_ptr<Library> library;
  std::unique_ptr<EmulatedCall> call;
  LaunchShape shape;
  GpuEntryPoint entry;

  void run() const {
    EmulatedThread& state = *library->find<EmulatedThread*>("emulated");
    state.grid.x = static_cast<unsigned>(shape.blocks);
    const std::span shared(library->find<char*>("shared_memory"), entry.shared_bytes);
    for (unsigned first = 0; first < state.grid.x; first += entry.cluster) {
      state.block.x = first;
      run_cluster(state, entry.cluster, shape.threads, shared, [&] { call->run(); });
    }
  }
};

class EmulatedGpu final : public Gpu {
 public:
  [[nodiscard]] std::string name() const override { return "emulated GPU"; }
  [[nodiscard]] std::string identity() const override { return name(); }
  [[nodiscard]] GpuLimits limits() const override { return {.multiprocessors = 2}; }
  [[nodiscard]] double free_memory() const override { return host_->free_memory(); }
  [[nodiscard]] void* handle_of(Stream /*stream*/) const override { return nullptr; }

  Memory allocate(Index bytes) override {
    Memory memory = host_->allocate(bytes);
    std::memset(memory.get(), poison, bytes);
    // As in CUDA, freeing waits for all work.
    return {memory.release(), [this, free = memory.get_deleter()](void* cells) {
              for (const Stream stream : {Stream::Compute, Stream::Halo}) finish(stream);
              free(cells);
            }};
  }
  Memory allocate_staging(Index bytes) override { return allocate(bytes); }
  void copy(void* to, const void* from, Index bytes, Stream stream) override {
    if (bytes > 0) streams_.add(stream, [=] { std::memcpy(to, from, bytes); });
  }
  void clear(void* memory, Index bytes, Stream stream) override {
    streams_.add(stream, [=] { std::memset(memory, 0, bytes); });
  }
  void await_other(Stream stream) override { streams_.await_other(stream); }
  void finish(Stream stream) override { streams_.finish(stream); }
  Replay record(const std::function<void()>& queue) override { return streams_.record(queue); }
  [[nodiscard]] bool has_loops() const override { return true; }

  /// The handle is the address of the condition.
  Replay record_loop(const std::function<void(Bits, bool)>& test,
                     const std::function<void()>& body) override {
    const auto goes_on = std::make_shared<unsigned>();
    const auto handle = std::bit_cast<Bits>(goes_on.get());
    const Replay first = record([&] { test(handle, true); });
    const Replay round = record([&] {
      body();
      test(handle, false);
    });
    return [this, goes_on, first, round] {
      first();
      for (finish(Stream::Compute); *goes_on != 0; finish(Stream::Compute)) round();
    };
  }

  std::vector<GpuFunction> load(const std::string& binary, const std::vector<GpuEntryPoint>& entry_points,
                                std::span<const std::byte> parameters) override {
    const auto library = std::make_shared<Library>(binary);
    if (!parameters.empty()) std::ranges::copy(parameters, library->find<std::byte*>("parameters"));
    std::vector<GpuFunction> functions;
    functions.reserve(entry_points.size());
    for (const GpuEntryPoint& entry : entry_points) {
      functions.push_back(
          {.launch = [this, library, entry](LaunchShape shape, std::span<void*> arguments, Stream stream) {
            const auto bind = library->find<EmulatedCall* (*)(void**)>("bind_" + entry.name);
            const auto queued = std::make_shared<QueuedKernel>(
                QueuedKernel{library, std::unique_ptr<EmulatedCall>(bind(arguments.data())), shape, entry});
            streams_.add(stream, [queued] { queued->run(); });
          }});
    }
    return functions;
  }

 private:
  std::unique_ptr<Device> host_ = open_host(1);
  LazyStreams streams_;
};

std::string for_host(const std::string& cuda) {
  // Forced inlining and full optimisation would make compiling take longer than running.
  std::string text = fmt::format(R"(#pragma GCC optimize("O1", "fp-contract=off")
#pragma GCC visibility push(default)
#define always_inline unused
#include "{}/tests/support/cuda_on_host.hpp"
EmulatedThread emulated;
extern "C" void cudaGraphSetConditional(unsigned long long handle, unsigned value) {{ *(unsigned*)handle = value; }}
namespace halocline::cuda {{ extern "C" {{ alignas(16) char shared_memory[1 << 18]; }} }}
{})",
                                 HALOCLINE_SOURCE_DIR, cuda);
  const auto add_caller = [&](const std::string& scope, const std::string& name) {
    if (cuda.find(name + "(") == std::string::npos) return false;
    text += fmt::format(
        "extern \"C\" EmulatedCall* bind_{0}(void** arguments) {{ return bind_kernel(halocline::{1}{0}, "
        "arguments); }}\n",
        name, scope);
    return true;
  };
  if (add_caller("", "copy_batch")) {
    for (const char* name : {"conclude", "add_to"}) add_caller("", name);
  }
  if (cuda.find("WindowBlock<Plan") != std::string::npos) add_caller("", "window");
  if (add_caller("", "convert_cells")) add_caller("", "anywhere");
  for (const char* name : {"large_job", "small_jobs", "test_loop"}) add_caller("", name);
  for (int pass = 0; add_caller(fmt::format("code{}::", pass), fmt::format("pass{}", pass));) ++pass;
  return text;
}

}  // namespace

Machine emulated_machine(const Communicator& communicator) {
  const std::optional<Compiler> host = host_compiler();
  if (!host) throw RunError("the emulated GPU needs a C++ compiler");
  const std::string prelude =
      read_file(HALOCLINE_SOURCE_DIR "/tests/support/cuda_on_host.hpp").value_or("") +
      read_file(HALOCLINE_SOURCE_DIR "/tests/support/emulated_thread.hpp").value_or("");
  Machine machine{.communicator = communicator, .device = std::make_unique<EmulatedGpu>()};
  machine.target = {.backend = BackendKind::Cuda,
                    .limits = machine.gpu()->limits(),
                    .compiler = Compiler{.identity = host->identity + prelude + for_host(""),
                                         .compile = [compile = host->compile](const std::string& cuda) {
                                           return compile(for_host(cuda));
                                         }}};
  machine.transport = make_mpi_transport(communicator, *machine.device);
  return machine;
}

}  // namespace halocline::test
