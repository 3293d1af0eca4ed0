"""The rows of the paper's Table 4, and its three levels of sharing: `--config=ablation:ROW` or `ablation:ROW,BASE`.

BASE is the config to start from, such as `bu3dfe`. The letters are the paper's: I is the identity loss, S the MS-SSIM
loss, C the colour cycle loss and D the second discriminator.
"""

from ml_collections import ConfigDict

from g2gan_jax.config import flatten, load_config
from g2gan_jax.errors import UserError

_NO_I = {"loss.identity": 0.0}
_NO_S = {"loss.ms_ssim": 0.0}
_NO_C = {"loss.colour": False}
_NO_D = {"discriminator.count": 1}

ROWS: dict[str, dict] = {
    "all": {},
    "all-i": _NO_I,
    "all-s-c": _NO_S | _NO_C,
    "all-s-c-i": _NO_S | _NO_C | _NO_I,
    "all-d": _NO_D,
    "all-d-s": _NO_D | _NO_S,
    "all-d-c": _NO_D | _NO_C,
    "no-sharing": {},  # The same as `all`.
    "partial-sharing": {"sharing": "partial"},
    "full-sharing": {"sharing": "full"},
}


def get_config(choice: str = "all") -> ConfigDict:
    row, _, base = choice.partition(",")
    if row.lower() not in ROWS:
        raise UserError(f"The ablation has no row '{row}'. It has: {', '.join(ROWS)}.")
    config = load_config(base or "paper")
    config.update_from_flattened_dict({"sharing": "none", "discriminator.count": 2})
    full, changes = flatten(config.to_dict()), ROWS[row.lower()]
    if same := [key for key, value in changes.items() if full[key] == value]:
        raise UserError(f"{base} already does without {', '.join(same)}, so it has no row '{row}'. Leave that row out.")
    config.update_from_flattened_dict(changes)
    return config
