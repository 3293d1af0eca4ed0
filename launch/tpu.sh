#!/usr/bin/env bash
# Installs this checkout on every worker of a Cloud TPU slice that exists already, and starts one run there.
#
#   launch/tpu.sh NAME ZONE --data=gs://bucket/photos --workdir=gs://bucket/runs/photos
#
# The run goes on after you disconnect, and logs to g2gan.log on the workers. After a preemption, create the slice anew
# and give the same command. With DRY_RUN=1, the commands are only printed.
set -euo pipefail

if (($# < 3)); then
  echo "Usage: $0 NAME ZONE TRAINING_FLAG..." >&2
  exit 2
fi
name=$1 zone=$2
shift 2

run() {
  if [[ ${DRY_RUN:-} ]]; then printf '%q ' "$@" && echo; else "$@"; fi
}
on_workers() {
  run gcloud compute tpus tpu-vm "$@" --zone="$zone" --worker=all
}

wheels=$(mktemp -d)
trap 'rm -r "$wheels"' EXIT
run python3 -m pip wheel --quiet --no-deps --wheel-dir="$wheels" "$(dirname "$0")/.."
on_workers ssh "$name" --command='rm -f g2gan_jax-*.whl'
on_workers scp "$wheels"/*.whl "$name":

# The workers' own Python may be older than 3.14, so uv brings one.
# shellcheck disable=SC2016 # The workers expand this.
on_workers ssh "$name" --command='python3 -m pip install --quiet --user uv &&
  python3 -m uv venv --quiet --allow-existing --python=3.14 g2gan-env &&
  python3 -m uv pip install --quiet --python=g2gan-env --reinstall-package=g2gan-jax "$(ls ./g2gan_jax-*.whl)[tpu,buckets]"'
flags=$(printf '%q ' "$@")
on_workers ssh "$name" --command="nohup g2gan-env/bin/g2gan train --distributed $flags >>g2gan.log 2>&1 </dev/null &"
