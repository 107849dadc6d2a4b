# shellcheck shell=bash disable=SC2154

# commit_file PATH TEXT: adds a commit to mirror/owner/name, and prints its id.
commit_file() {
  local git=(git -C mirror/owner/name -c user.name=test -c user.email=test@example.com -c commit.gpgSign=false)
  mkdir -p "mirror/owner/name/$(dirname "$1")"
  "${git[@]}" init -q
  echo "$2" >"mirror/owner/name/$1"
  "${git[@]}" add -A
  "${git[@]}" commit -q -m "$2"
  "${git[@]}" rev-parse HEAD
}

# take_corpus BASE [FOLDER]...: as scripts/corpus, but for the list in ./list, and into ./corpus.
take_corpus() {
  # shellcheck disable=SC2016
  XDNA_TRACE_CORPUS=$PWD/corpus bash -euc 'source "$0"; check_out_corpus list "$@"' "$checkout/scripts/lib/corpus.sh" "$@" 2>said
}

test_the_corpus_has_the_listed_paths_at_the_listed_commit_and_no_more() {
  commit_file other/file unwanted >/dev/null
  echo "old owner/name $(commit_file data/file first) data" >list
  echo "new owner/name $(commit_file data/file second) data/file" >>list
  take_corpus mirror
  expect "$(cat corpus/{old,new}/data/file | xargs)" "first second"
  expect "$(find corpus/old -mindepth 1 -printf '%P\n' | LC_ALL=C sort | xargs)" ".source data data/file"
}

test_a_folder_is_checked_out_again_only_when_its_line_changes() {
  echo "one owner/name $(commit_file data/file first) data" >list
  take_corpus mirror
  mkdir empty
  take_corpus empty
  echo "one owner/name $(commit_file data/file second) data" >list
  expect "$(status_of take_corpus empty)" 1
  expect "$(cat corpus/one/data/file)" first
  take_corpus "file://$PWD/mirror"
  expect "$(cat corpus/one/data/file)" second
}

test_a_folder_of_the_users_own_is_kept() {
  echo "one owner/name $(commit_file data/file first) data" >list
  mkdir -p corpus/one/mine
  take_corpus mirror
  expect "$(ls corpus/one)" mine
}

test_a_wrong_name_path_or_base_is_an_error_and_leaves_no_folder() {
  echo "one owner/name $(commit_file data/file first) absent" >list
  expect "$(status_of take_corpus mirror won) $(grep -c 'there are: one' said)" "1 1"
  expect "$(status_of take_corpus nowhere) $(grep -c 'no folder nowhere' said)" "1 1"
  expect "$(status_of take_corpus mirror) $(grep -c 'has no absent' said)" "1 1"
  expect "$(status_of test -e corpus/one)" 1
}
