// A client with no XRT. It makes a context, and then ends, idles, or waits for a point that it never submitted:
// at once, or after a submission that is refused. As "gpu" it uses a graphics device instead, for ever.
#include <drm/amdxdna_accel.h>
#include <drm/vgem_drm.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <memory>

#include "base/bytes.h"
#include "base/fd.h"
#include "base/result.h"

namespace xdna {
namespace {

Result<> map_heap(const Fd& device) {
  constexpr size_t kHeapBytes = 64 * kMiB;
  amdxdna_drm_create_bo heap{};
  heap.size = kHeapBytes;
  heap.type = AMDXDNA_BO_DEV_HEAP;
  if (ioctl(device.get(), DRM_IOCTL_AMDXDNA_CREATE_BO, &heap) != 0) return fail_errno("CREATE_BO");
  amdxdna_drm_get_bo_info info{};
  info.handle = heap.handle;
  if (ioctl(device.get(), DRM_IOCTL_AMDXDNA_GET_BO_INFO, &info) != 0) return fail_errno("GET_BO_INFO");
  void* place = mmap(nullptr, 2 * kHeapBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  size_t room = 2 * kHeapBytes;
  if (mmap(std::align(kHeapBytes, kHeapBytes, place, room), kHeapBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
           device.get(), static_cast<off_t>(info.map_offset)) == MAP_FAILED) {
    return fail_errno("mmap");
  }
  return {};
}

/// vgem's fence ioctls have the numbers of amdxdna's for destroying and configuring a context.
Result<> use_graphics() {
  const Fd device(open("/dev/dri/card0", O_RDWR | O_CLOEXEC));
  drm_mode_create_dumb buffer{64, 64, 32, 0, 0, 0, 0};
  if (ioctl(device.get(), DRM_IOCTL_MODE_CREATE_DUMB, &buffer) != 0) return fail_errno("CREATE_DUMB");
  fmt::print(stderr, "drawing\n");
  while (true) {
    drm_vgem_fence_attach attach{buffer.handle, VGEM_FENCE_WRITE, 0, 0};
    if (ioctl(device.get(), DRM_IOCTL_VGEM_FENCE_ATTACH, &attach) != 0) return fail_errno("FENCE_ATTACH");
    usleep(20'000);
    drm_vgem_fence_signal signal{attach.out_fence, 0};
    if (ioctl(device.get(), DRM_IOCTL_VGEM_FENCE_SIGNAL, &signal) != 0) return fail_errno("FENCE_SIGNAL");
  }
}

Result<> run(std::string_view mode) {
  if (mode == "gpu") return use_graphics();
  const Fd device(open("/dev/accel/accel0", O_RDWR | O_CLOEXEC));
  TRY(map_heap(device));
  amdxdna_qos_info qos{};
  amdxdna_drm_create_hwctx context{};
  context.qos_p = reinterpret_cast<uintptr_t>(&qos);
  context.num_tiles = 32;
  context.max_opc = 2048;
  if (ioctl(device.get(), DRM_IOCTL_AMDXDNA_CREATE_HWCTX, &context) != 0) return fail_errno("CREATE_HWCTX");
  if (mode == "touch") return {};
  if (mode == "idle") return sleep(7) == 0 ? Result<>() : fail("interrupted");  // long enough for the device to suspend

  amdxdna_drm_exec_cmd nothing{};
  nothing.hwctx = context.handle;
  if (mode == "refused" && ioctl(device.get(), DRM_IOCTL_AMDXDNA_EXEC_CMD, &nothing) == 0)
    return fail("it was accepted");

  uint64_t point = 5;
  drm_syncobj_timeline_wait wait{};
  wait.handles = reinterpret_cast<uintptr_t>(&context.syncobj_handle);
  wait.points = reinterpret_cast<uintptr_t>(&point);
  wait.timeout_nsec = INT64_MAX;
  wait.count_handles = 1;
  wait.flags = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT;
  ioctl(device.get(), DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT, &wait);
  return fail_errno("the wait returned");
}

}  // namespace
}  // namespace xdna

int main(int argc, char** argv) {
  const xdna::Result<> result = xdna::run(argc > 1 ? argv[1] : "wait");
  if (!result) fmt::print(stderr, "{}\n", result.error().message);
  return result ? 0 : 1;
}
