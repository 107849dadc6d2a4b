# Turns the results of scripts/matrix (profile, mode, round, scenario, truth, verdict, neighbour, lost events) into tables.
# Fails if a verdict is wrong, or if under 90% of the runs with the whole view are decided, lost interrupts aside.
BEGIN { FS = "\t" }

# "both-readings" is a likely verdict whose report names the truth as the other reading: see matrix_test.cpp.
function outcome_of(verdict, expected) {
  if (verdict == expected) return "right"
  if (verdict == "undetermined" || verdict == "both-readings") return verdict
  return "wrong"
}

function counts(key) {
  return sprintf("%d | %d | %d | %d |", count[key, "right"], count[key, "undetermined"], count[key, "both-readings"],
    count[key, "wrong"])
}

{
  view = $2 ~ /^(preload|pid|snapshot)$/ ? "part" : "whole"
  outcome = outcome_of($6, $5)
  if (!($4 in truth)) scenario_order[++scenarios] = $4
  if (!mode_runs[$2]++) mode_order[++modes] = $2
  truth[$4] = $5
  count[$4 " " view, outcome]++
  count[$2, outcome]++
  total[outcome]++
  healthy += $5 == "no-hang"
  if (view == "whole" && $4 !~ /^lost-.*interrupt$/) {
    counted++
    decided += outcome == "right"
  }
}

END {
  print "| Scenario | Truth | Whole view: right | undetermined | both readings | wrong | Part: right | undetermined | both readings | wrong |"
  print "|---|---|--:|--:|--:|--:|--:|--:|--:|--:|"
  for (i = 1; i <= scenarios; i++) {
    name = scenario_order[i]
    printf "| %s | `%s` | %s %s\n", name, truth[name], counts(name " whole"), counts(name " part")
  }
  print "\n| Watched by | Right | Undetermined | Both readings | Wrong |"
  print "|---|--:|--:|--:|--:|"
  for (i = 1; i <= modes; i++) printf "| %s | %s\n", mode_order[i], counts(mode_order[i])
  printf "\n%d runs, %d wrong, %d with both readings; %d are healthy, and %d are decided. ", NR, total["wrong"],
    total["both-readings"], healthy, total["right"]
  printf "With the whole view, and lost interrupts aside, %d of %d are.\n", decided, counted
  exit total["wrong"] > 0 || decided < 0.9 * counted
}
