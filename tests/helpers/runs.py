"""Reading what a run has written, without the package's own readers."""

import json

import jax
import numpy as np
import orbax.checkpoint as ocp

from g2gan_jax.io.run_folder import latest_step


def saved_state(workdir):
    path = workdir / "checkpoints" / str(latest_step(workdir)) / "state"
    reader = ocp.PyTreeCheckpointer()
    as_numpy = jax.tree.map(lambda _: ocp.RestoreArgs(np.ndarray), reader.metadata(path).item_metadata.tree)
    return reader.restore(path, restore_args=as_numpy)


def metrics(workdir):
    return [json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()]
