# shellcheck shell=bash
# Checks outside files out of their repositories. A folder appears whole or not at all, and its .source file says where
# it came from. A folder that has no such file is the user's own, and is never replaced.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# check_out_paths URL COMMIT INTO PATH...: takes no history and, where the server allows it, no other file.
check_out_paths() {
  local url=$1 commit=$2 into=$3 path
  local git=(env GIT_TERMINAL_PROMPT=0 git -C "$into" -c core.autocrlf=false -c core.hooksPath=/dev/null)
  shift 3
  "${git[@]}" init -q --template=
  "${git[@]}" remote add -- origin "$url"
  "${git[@]}" fetch -q --depth 1 --filter=blob:none origin "$commit" ||
    die "cannot fetch $commit from $url; check the network, or name a mirror with --from"
  mkdir -p "$into/.git/info"
  printf '/%s\n' "$@" >"$into/.git/info/sparse-checkout"
  "${git[@]}" -c core.sparseCheckout=true -c core.sparseCheckoutCone=false checkout -q --detach "$commit"
  for path in "$@"; do [ -e "$into/$path" ] || die "$url has no $path at $commit"; done
  rm -rf "$into/.git"
}

# check_out_folder BASE FOLDER REPOSITORY COMMIT PATH...
check_out_folder() {
  local base=$1 folder=$corpus/$2 repository=$3 commit=$4 source=${*:3}
  if [ -e "$folder" ] && [ ! -e "$folder/.source" ]; then
    say "Keeping $folder, which this script did not make"
    return
  fi
  [ "$(cat "$folder/.source" 2>/dev/null)" != "$source" ] || return 0
  say "Checking out $2"
  rm -rf "$folder.part"
  mkdir -p "$folder.part"
  check_out_paths "$base/$repository" "$commit" "$folder.part" "${@:5}"
  echo "$source" >"$folder.part/.source"
  rm -rf "$folder"
  mv "$folder.part" "$folder"
}

# check_out_corpus LIST BASE [FOLDER]...
check_out_corpus() {
  local base=${2%/} wanted=("${@:3}") name line words
  local -A lines
  command -v git >/dev/null || die "this needs git; install it, and run this again"
  if [[ $base != *:* ]]; then base=$(realpath -qe -- "$base") || die "there is no folder $2"; fi
  while read -r name line; do
    lines[$name]=$line
    [ $# -gt 2 ] || wanted+=("$name")
  done < <(grep '^[^#]' "$1")
  for name in "${wanted[@]}"; do
    [[ -n $name && -n ${lines[$name]:-} ]] || die "there is no folder '$name' to check out; there are: ${!lines[*]}"
  done
  for name in "${wanted[@]}"; do
    read -ra words <<<"${lines[$name]}"
    check_out_folder "$base" "$name" "${words[@]}"
  done
}
