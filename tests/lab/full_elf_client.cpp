// Runs the kernel main:run of a full ELF once, with three buffers. usage: full-elf-client ELF
#include <xrt/experimental/xrt_elf.h>
#include <xrt/experimental/xrt_ext.h>

#include <cstdlib>

int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  const xrt::device device(0);
  const xrt::hw_context context(device, xrt::elf(std::string(argv[1])));
  xrt::run run(xrt::ext::kernel(context, "main:run"));
  std::vector<xrt::bo> buffers;
  buffers.reserve(3);
  for (int i = 0; i < 3; ++i) run.set_arg(i, buffers.emplace_back(xrt::ext::bo(device, size_t{1} << 20)));
  run.start();
  // XRT aborts if a run that has not finished is destroyed.
  std::_Exit(run.wait() == ERT_CMD_STATE_COMPLETED ? EXIT_SUCCESS : 3);
}
