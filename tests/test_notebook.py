import nbclient
import nbformat

from tests.helpers.configs import TINY
from tests.helpers.manual import ROOT
from tests.helpers.pictures import write_tree


def test_the_example_shows_a_bar_samples_and_a_result_and_no_noise(tmp_path):
    write_tree(tmp_path / "photos", [f"{domain}/{i}.png" for domain in "ab" for i in range(3)])
    notebook = nbformat.read(ROOT / "examples/quickstart.ipynb", 4)
    at = next(i for i, cell in enumerate(notebook.cells) if "g2gan_jax.train(" in cell.source)
    tiny = TINY | {"data": "photos", "loss.style": 1.0, "loss.ms_ssim": 0.0}
    notebook.cells[at - 1].source += "\nconfig = g2gan_jax.load_config('scratch')"
    notebook.cells[at - 1].source += f"\nconfig.update_from_flattened_dict({tiny})"
    nbclient.execute(notebook, tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert "Training: 100%" in "".join(output.get("text", "") for output in outputs)
    assert [output.output_type for output in outputs if "image/png" in output.get("data", ())] == [
        "display_data",
        "execute_result",
    ]
