#!/usr/bin/env bash
# Trains the models of the paper's Tables 2 and 3 one after another, each from data/<name> into runs/<name>.
#
#   launch/paper.sh                            all six
#   launch/paper.sh ar rafd --config.seed=1    some of them, with flags for each
#
# Running it again resumes. A dataset that fails, for instance because it is missing, does not hold up the others.

names=() flags=() failed=()
for argument in "$@"; do
  if [[ $argument == -* ]]; then flags+=("$argument"); else names+=("$argument"); fi
done
((${#names[@]})) || names=(facades ar bu3dfe alps rafd collection)

for name in "${names[@]}"; do
  echo "== $name"
  g2gan train --config="$name" "${flags[@]}"
  status=$?
  ((status < 128)) || exit "$status" # Stopped by a signal: do not start the next.
  ((status == 0)) || failed+=("$name")
done

if ((${#failed[@]})); then
  echo "Not trained: ${failed[*]}" >&2
  exit 1
fi
