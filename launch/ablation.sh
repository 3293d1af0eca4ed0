#!/usr/bin/env bash
# Trains the rows of the paper's ablation and sharing tables, and scores them all in one table.
#
#   launch/ablation.sh                                   every row on Facades, with two seeds
#   launch/ablation.sh --base=bu3dfe all all-i stargan   some rows, on another dataset's config
#   launch/ablation.sh --data=photos --seeds=0,1,2 --config.image_size=64 -- --features=dinov2
#
# Runs go into OUTPUT/<row>/seed<N>, and the table and the report into OUTPUT, which is runs/ablation-BASE unless
# --output=DIR is given. Other flags go to `g2gan train`, and those after `--` to `g2gan evaluate`. Write each as
# --flag=value. Running the same command again resumes.
set -eo pipefail # Not -u, under which macOS's bash 3.2 refuses an empty array.

base=facades seeds=0,1 output='' rows=() flags=() runs=()
while (($#)); do
  case $1 in
    -h | --help) exec sed -n '2,/^set /s/^# \{0,1\}//p' "$0" ;;
    --base=*) base=${1#*=} ;;
    --seeds=*) seeds=${1#*=} ;;
    --output=*) output=${1#*=} ;;
    --) shift && break ;;
    -*) flags+=("$1") ;;
    *) rows+=("$1") ;;
  esac
  shift
done
known=(all all-i all-s-c all-s-c-i all-d all-d-s all-d-c partial-sharing full-sharing stargan)
((${#rows[@]})) || rows=("${known[@]}")
for row in "${rows[@]}"; do
  [[ " ${known[*]} no-sharing " == *" $row "* ]] || { echo "There is no row '$row'. Choose from: ${known[*]}" >&2 && exit 1; }
done
output=${output:-runs/ablation-$(basename "$base" .py)}
IFS=, read -ra seeds <<<"$seeds"

config_of() { if [[ $1 == stargan ]]; then echo "stargan:$base"; else echo "ablation:$1,$base"; fi; }

for row in "${rows[@]}"; do
  for seed in "${seeds[@]}"; do
    echo "== $row, seed $seed"
    run=$output/$row/seed$seed
    runs+=("$run")
    g2gan train --config="$(config_of "$row")" "${flags[@]}" --config.seed="$seed" --workdir="$run"
  done
done
g2gan evaluate --output="$output" "$@" -- "${runs[@]}"
