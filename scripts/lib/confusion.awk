# Turns the results of scripts/matrix (profile, mode, round, scenario, truth, verdict) into a Markdown table.
# Fails if a verdict is wrong, or if under 90% of the eBPF runs are decided, lost interrupts aside.
BEGIN { FS = "\t" }

# "both-readings" is a likely verdict whose report names the truth as the other reading: see matrix_test.cpp.
function outcome_of(verdict, expected) {
  if (verdict == expected) return "right"
  if (verdict == "undetermined" || verdict == "both-readings") return verdict
  return "wrong"
}

{
  source = $2 == "preload" ? "preload" : "ebpf"
  outcome = outcome_of($6, $5)
  if (!($4 in truth)) order[++scenarios] = $4
  truth[$4] = $5
  count[$4, source, outcome]++
  total[outcome]++
  if (source == "ebpf" && $4 !~ /^lost-.*interrupt$/) {
    counted++
    decided += outcome == "right"
  }
}

END {
  print "| Scenario | Truth | eBPF: right | undetermined | both readings | wrong | Preload: right | undetermined | wrong |"
  print "|---|---|--:|--:|--:|--:|--:|--:|--:|"
  for (i = 1; i <= scenarios; i++) {
    name = order[i]
    printf "| %s | `%s` | %d | %d | %d | %d | %d | %d | %d |\n", name, truth[name],
      count[name, "ebpf", "right"], count[name, "ebpf", "undetermined"], count[name, "ebpf", "both-readings"],
      count[name, "ebpf", "wrong"],
      count[name, "preload", "right"], count[name, "preload", "undetermined"], count[name, "preload", "wrong"]
  }
  printf "\n%d runs, %d wrong, %d with both readings; %d of %d eBPF runs decided, lost interrupts aside\n",
    NR, total["wrong"], total["both-readings"], decided, counted
  exit total["wrong"] > 0 || decided < 0.9 * counted
}
