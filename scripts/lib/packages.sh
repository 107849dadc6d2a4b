# shellcheck shell=bash disable=SC2034,SC2154
# What the lab's Debian root holds. A change here reruns the set-up steps that depend on it.

suite=trixie

mapfile -t stable_packages <"$checkout/scripts/lib/build-packages.txt"
stable_packages+=(
  ninja-build clang-format clang-tidy-22 shellcheck libcatch2-dev uuid-dev
  busybox-static mount kmod cpio xz-utils zstd e2fsprogs sudo procps bsdutils python3 xilinx-bootgen systemd
  dpkg-dev file rpm tmux libbz2-dev liblzma-dev git chromium-headless-shell libclang-rt-dev trace-cmd strace
)

# Those whose code is linked into what scripts/package makes. The root keeps their licences.
linked_packages=(
  libc6 gcc-14-base libprotobuf32t64 libfmt-dev libbpf-dev libcap-dev libdrm-dev libdw-dev libzstd-dev libxxhash-dev
  zlib1g-dev liblzma-dev libbz2-1.0 libcli11-dev nlohmann-json3-dev libexpected-dev libxrt-dev libtinfo6
)

backports_packages=(qemu-system-x86 libxrt-dev libxrt-npu2 libxrt-utils libxrt-utils-npu linux-libc-dev)

# Backports rotates its kernels, so each is the newest release that matches a pattern.
declare -A kernel_patterns=([7.x]='7\.[0-9]+' [7.2]='7\.2' [6.18]='6\.18')
