"""Users' own folders: `<domain>/`, `<split>/<domain>/` or `<domain>/<split>/`, with anything nested below."""

import collections

from ml_collections import ConfigDict

from g2gan_jax.data.layouts.listing import Example, Listing, unwrap
from g2gan_jax.data.layouts.splits import hold_out, name_bucket, split_folders, split_named
from g2gan_jax.domains import Domains, fold
from g2gan_jax.errors import UserError
from g2gan_jax.io.scan import Folder


def own_folders(root: Folder, _: ConfigDict) -> Listing:
    """The layout that takes whatever no other one claims, so it explains what is wrong instead of declining."""
    splits = split_folders(unwrap(root)) or {"train": root}
    inner = unwrap(splits["train"])
    train = {child.name: child for child in inner.folders}
    if len(train) < 2:
        raise UserError(
            f"{inner.path} is the only domain, and translation needs at least two. "
            "Give a folder that holds one folder of images for each domain."
        )
    if held_out := [name for name in train if split_named(name) in ("test", "val")]:
        raise UserError(
            f"{inner.path} has {' and '.join(held_out)}, but no training pictures in a train folder beside it. "
            "Put the domains' folders into train."
        )
    if "test" in splits:
        return from_domain_folders(train, _test_domains(splits["test"], {fold(name) for name in train}))

    by_domain = {name: split_folders(folder) or {"train": folder} for name, folder in train.items()}
    return from_domain_folders(
        {name: parts["train"] for name, parts in by_domain.items()},
        {name: parts["test"] for name, parts in by_domain.items() if "test" in parts},
    )


def from_domain_folders(train: dict[str, Folder], test: dict[str, Folder]) -> Listing:
    """Every picture below each domain's folder. With no test pictures, a tenth is held out by name."""
    if empty := [folder.path for folder in train.values() if not folder.has_images()]:
        raise UserError(f"There are no images in {', '.join(empty)}. Fill or remove each empty domain folder.")
    spellings = collections.defaultdict(list)
    for name in train:
        spellings[fold(name)].append(name)
    if clash := next((names for names in spellings.values() if len(names) > 1), None):
        raise UserError(f"{' and '.join(train[name].path for name in clash)} name one domain. Merge or rename them.")
    test = {name: folder for name, folder in test.items() if folder.has_images()}
    if unknown := [folder.path for name, folder in test.items() if fold(name) not in spellings]:
        raise UserError(f"{', '.join(unknown)}: no such domain in training ({', '.join(train)}). Rename or remove it.")

    examples = [Example(path, (name,)) for name, folder in train.items() for path in folder.all_images()]
    for name, folder in test.items():
        examples += [Example(path, (spellings[fold(name)][0],), "test") for path in folder.all_images()]
    if not test:
        examples = hold_out(examples, (name_bucket(example.path, train[example.labels[0]]) for example in examples))
    return Listing(Domains(tuple(train)), examples)


def _test_domains(folder: Folder, known: set[str]) -> dict[str, Folder]:
    """A lone folder is a wrapper, unless it has a domain's name or directly holds the pictures under another."""
    match folder.folders:
        case [only] if fold(only.name) not in known and (only.folders or split_named(only.name)):
            return _test_domains(only, known)
    return {child.name: child for child in folder.folders}
