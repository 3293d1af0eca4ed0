from pathlib import Path

import pytest

from g2gan_jax import UserError, load_config
from g2gan_jax.config import check, flatten
from g2gan_jax.training.optimizers import learning_rates

CONFIGS = Path(__file__).parents[1] / "configs"
PAPER_SETS = {"bu3dfe": 128, "ar": 128, "rafd": 256, "facades": 256, "alps": 256, "collection": 256}


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("[!_]*.py")), ids=lambda path: path.stem)
def test_every_config_is_sound_and_known_by_name(path):
    check(load_config(path))
    assert load_config(path.stem) == load_config(path)


@pytest.mark.parametrize(("name", "size"), PAPER_SETS.items())
def test_the_papers_configs_have_the_papers_values(name, size):
    config = load_config(name)
    assert (config.image_size, config.num_epochs, config.device_batch_size, config.buffer_size) == (size, 200, 1, 50)
    assert (config.beta1, config.beta2, config.decay_fraction) == (0.5, 0.999, 0.5)
    assert (set(learning_rates(config).values()), config.discriminator.count) == ({2e-4}, 2)
    weights = {"adversarial": 1, "classification": 1, "cycle": 10, "ms_ssim": 1, "identity": 0.5, "colour": True}
    assert {name: weight for name, weight in config.loss.items() if weight} == weights | {"feedback": 1, "paired": 10}
    assert not config.paired
    assert (config.own_domain_share, config.average_steps, config.discriminator.shift) == (None, 0, 0)
    assert config.balanced == (name in ("bu3dfe", "collection"))


@pytest.mark.parametrize("name", [*PAPER_SETS, "celeba"])
def test_missing_data_says_where_to_get_it_and_where_to_put_it(g2gan, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, output = g2gan(f"--config={CONFIGS / name}.py")
    assert (status, "http" in output, f"Unpack it into {tmp_path}/data/{name}" in output) == (1, True, True)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--config.imagesize=64"], "Did you mean image_size"),
        (["--config.translator=3"], "no key 'translator'"),
        (["--config.image_size", "big"], "a whole number, not 'big'"),
        (["--config.flip=maybe"], "true or false"),
        (["--config.zoom=none"], "zoom needs a value"),
        (["--config.discriminator.architecture=unet"], "local, patchgan, projected"),
        (["--config=fast", "--config.discriminator.layers=4"], "32 px can be halved 3 times"),
        (["--config.image_size=100000"], "from 16 to 2048"),
        (["--config.batch_size=0"], "at least 1"),
        (["--config.learning_rate=nan"], "at least 0"),
        (["--config.sharing=some"], "none, partial, full"),
        (["--config.sharing=partial", "--config.translator.blocks=9"], "--config.reconstructor.blocks=9"),
        (["--config.sharing=full", "--config.translator.architecture=unet"], "must agree in architecture"),
        (["--config.image_size=32", "--config.discriminator.layers=6"], "halved 5 times"),
        (["--config=papre"], "one of: ablation, alps"),
        (["--layout=zip"], "no layout 'zip'"),
        (["--data="], "Give --data=DIR"),
        (["--workdir=s3://bucket/run"], "is an address"),
    ],
)
def test_mistakes_get_a_message(g2gan, pets, tmp_path, flags, message):
    status, output = g2gan("train", "--config=paper", f"--data={pets}", f"--workdir={tmp_path}", *flags)
    assert status == 1
    assert message in output


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("config = load_config('paper'); config.sead = 1; return config", "sead"),
        ("return ConfigDict({'loss': {'cylce': 1.0}})", "Did you mean loss.cycle"),
        ("return ConfigDict({'seed': 'one'})", "must be of type int"),
        ("return None", "return a ConfigDict"),
    ],
)
def test_mistakes_in_a_config_file(g2gan, tmp_path, body, message):
    imports = "from ml_collections import ConfigDict\nfrom g2gan_jax import load_config\n"
    (tmp_path / "mine.py").write_text(f"{imports}def get_config():\n    {body}\n")
    status, output = g2gan("train", f"--config={tmp_path / 'mine.py'}")
    assert status == 1
    assert message in output


@pytest.mark.parametrize("row", ["all", "all-i", "all-s-c", "all-s-c-i", "all-d", "all-d-s", "all-d-c"])
def test_each_row_of_table_4_lacks_what_its_name_says_and_nothing_else(row):
    lacking = {
        "i": ("loss.identity", 0),
        "s": ("loss.ms_ssim", 0),
        "c": ("loss.colour", False),
        "d": ("discriminator.count", 1),
    }
    expected = flatten(load_config("bu3dfe").to_dict()) | {"discriminator.count": 2}
    expected |= dict(lacking[letter] for letter in row.split("-")[1:])
    assert flatten(load_config(f"ablation:{row},bu3dfe").to_dict()) == expected


def test_the_sharing_rows_have_two_discriminators_and_stargan_has_one():
    for name, sharing in (("no", "none"), ("partial", "partial"), ("full", "full")):
        config = load_config(f"{CONFIGS}/ablation.py:{name}-sharing,fast")
        assert (config.sharing, config.discriminator.count) == (sharing, 2)
    for name in ("stargan:bu3dfe", "stargan:ablation:all", "stargan"):
        config = load_config(name)
        assert (config.sharing, config.discriminator.count) == ("full", 1)
    assert config.loss.to_dict() == load_config("ablation:all-s-c-i").loss.to_dict()
    with pytest.raises(UserError, match="It has: all, all-i"):
        load_config("ablation:some")


def test_capacity_prints_table_5(g2gan):
    _, text = g2gan("capacity")
    assert [line.split("|")[-2].strip() for line in text.splitlines()[2:]] == ["53.2M", "53.2M", "53.8M", "61.6M"]


def test_the_papers_experiments_do_not_quietly_repeat_the_default_recipe(g2gan):
    assert (load_config("stargan:fast").loss.keep, load_config("stargan:fast").loss.change) == (0, 0)
    with pytest.raises(UserError, match=r"already does without loss\.identity"):
        load_config("ablation:all-i,fast")
    status, output = g2gan("capacity", "--config=fast")
    assert (status, "leaves image_size" in output) == (1, True)
