# Turns the results of scripts/matrix (profile, mode, round, scenario, truth, verdict) into a Markdown table.
# Fails if a verdict is wrong, or if under 90% of the eBPF runs are decided, lost interrupts aside.
BEGIN { FS = "\t" }
{
  source = $2 == "preload" ? "preload" : "ebpf"
  outcome = $6 == $5 ? "right" : $6 == "undetermined" ? "open" : "wrong"
  if (!($4 in truth)) order[++scenarios] = $4
  truth[$4] = $5
  count[$4, source, outcome]++
  wrong += outcome == "wrong"
  if (source == "ebpf" && $4 != "lost-interrupt") {
    counted++
    decided += outcome == "right"
  }
}
END {
  print "| Scenario | Truth | eBPF: right | undetermined | wrong | Preload: right | undetermined | wrong |"
  print "|---|---|--:|--:|--:|--:|--:|--:|"
  for (i = 1; i <= scenarios; i++) {
    name = order[i]
    printf "| %s | `%s` | %d | %d | %d | %d | %d | %d |\n", name, truth[name],
      count[name, "ebpf", "right"], count[name, "ebpf", "open"], count[name, "ebpf", "wrong"],
      count[name, "preload", "right"], count[name, "preload", "open"], count[name, "preload", "wrong"]
  }
  printf "\n%d runs, %d wrong; %d of %d eBPF runs decided, lost interrupts aside\n", NR, wrong, decided, counted
  exit wrong > 0 || decided < 0.9 * counted
}
