"""Users' own folders: `<domain>/`, `<split>/<domain>/` or `<domain>/<split>/`, with anything nested below."""

from ml_collections import ConfigDict

from g2gan_jax.data.layouts.listing import Listing, from_domain_folders, split_folders, split_named, unwrap
from g2gan_jax.domains import fold
from g2gan_jax.errors import UserError
from g2gan_jax.scan import Folder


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
    if all(map(split_named, train)):
        raise UserError(f"{root.path} has the splits {', '.join(train)}, but no training pictures.")
    if "test" in splits:
        return from_domain_folders(train, _test_domains(splits["test"], {fold(name) for name in train}))

    by_domain = {name: split_folders(folder) or {"train": folder} for name, folder in train.items()}
    return from_domain_folders(
        {name: parts["train"] for name, parts in by_domain.items()},
        {name: parts["test"] for name, parts in by_domain.items() if "test" in parts},
    )


def _test_domains(folder: Folder, known: set[str]) -> dict[str, Folder]:
    """A lone folder is a wrapper, unless it has a domain's name or directly holds the pictures under another."""
    match folder.folders:
        case [only] if fold(only.name) not in known and (only.folders or split_named(only.name)):
            return _test_domains(only, known)
    return {child.name: child for child in folder.folders}
