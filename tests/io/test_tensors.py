import os

import numpy as np
import pytest
import torch

from g2gan_jax import UserError
from g2gan_jax.io.tensors import read_tensors

EITHER_FORMAT = pytest.mark.parametrize("zipped", [False, True])


@EITHER_FORMAT
def test_pytorchs_files_give_their_values_and_a_cut_one_is_refused(zipped, tmp_path):
    whole = torch.arange(24.0).reshape(2, 3, 4)
    tensors = {"view": whole[1, :, ::2].T, "parameter": torch.nn.Parameter(whole), "count": torch.tensor(7)}
    tensors |= {"half": whole.half(), "bfloat": whole.bfloat16(), **torch.nn.Linear(2, 3).state_dict()}
    tensors |= {str(kind): whole.to(kind) for kind in (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32)}
    saved = {"net": tensors, "epoch": 3, "layer": torch.nn.ReLU().state_dict()}
    torch.save(saved, path := tmp_path / "G.ckpt", _use_new_zipfile_serialization=zipped)
    np.testing.assert_equal(read_tensors(path), {f"net.{k}": v.detach().float().numpy() for k, v in tensors.items()})
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(UserError, match="incomplete"):
        read_tensors(path)


@EITHER_FORMAT
def test_code_in_a_file_is_not_run(zipped, tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"weight": Code()}, tmp_path / "G.ckpt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(UserError, match="state_dict"):
        read_tensors(tmp_path / "G.ckpt")
    assert not (tmp_path / "ran").exists()
