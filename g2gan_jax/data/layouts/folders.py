"""Users' own folders: `<domain>/`, `<split>/<domain>/` or `<domain>/<split>/`, with anything nested below."""

from ml_collections import ConfigDict

from g2gan_jax.data.layouts.listing import Listing, from_domain_folders, split_folders, split_named, unwrap
from g2gan_jax.errors import UserError
from g2gan_jax.scan import Folder


def own_folders(root: Folder, _: ConfigDict) -> Listing:
    """The layout that takes whatever no other one claims, so it explains what is wrong instead of declining."""
    splits = {split: _domains_in(folder) for split, folder in (split_folders(unwrap(root)) or {"train": root}).items()}
    train, test = splits["train"], splits.get("test", {})
    if len(train) < 2:
        only = unwrap(next(iter(train.values())))
        raise UserError(
            f"{only.path} is the only domain, and translation needs at least two. "
            "Give a folder that holds one folder of images for each domain."
        )
    if all(split_named(folder.name) for folder in train.values()):
        raise UserError(f"{root.path} has the splits {', '.join(train)}, but no training pictures.")
    if len(test) < 2:  # Not sorted by domain, unless its one folder has a domain's name.
        test = {name: folder for name, folder in test.items() if not split_named(name)}

    if "test" not in splits and any(split_named(child.name) for folder in train.values() for child in folder.folders):
        by_domain = {name: split_folders(folder) or {"train": folder} for name, folder in train.items()}
        train = {name: parts["train"] for name, parts in by_domain.items()}
        test = {name: parts["test"] for name, parts in by_domain.items() if "test" in parts}
    return from_domain_folders(train, test)


def _domains_in(folder: Folder) -> dict[str, Folder]:
    inner = unwrap(folder)
    return {child.name: child for child in inner.folders or [inner]}
