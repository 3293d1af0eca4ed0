"""Users' own folders: `<domain>/`, `<split>/<domain>/` or `<domain>/<split>/`, with anything nested below."""

import collections
import re

from g2gan_jax.data.layouts.listing import Example, LayoutOptions, Listing, unwrap
from g2gan_jax.data.layouts.splits import images_by_split, name_bucket, split_folders, split_named
from g2gan_jax.domains import Domains, fold
from g2gan_jax.errors import UserError
from g2gan_jax.io.scan import Folder

BySplit = dict[str, dict[str, Folder]]  # Each split's folders, by their domain.

_MASK_WORDS = r"masks?|seg(?:mentations?)?|gt(?:fine|coarse)?|ground.?truths?|annotations?|label(?:id)?s?"
_MASK = re.compile(rf"(?<![a-z])(?:{_MASK_WORDS})(?![a-z])")
_NOT_THE_SCENE = re.compile(rf"(?<=[^/][\W_])mask_\d$|(?<![a-z])(?:{_MASK_WORDS}|images?|imgs?|leftimg8bit)(?![a-z])")


def own_folders(root: Folder, options: LayoutOptions) -> Listing:
    """The layout that takes whatever no other one claims, so it explains what is wrong instead of declining."""
    splits = split_folders(unwrap(root)) or {"train": root}
    inner = unwrap(splits.pop("train"))
    foreign = [child for child in inner.folders if child.count_others() and not child.has_images()]
    train = {child.name: child for child in inner.folders if child not in foreign}
    notes = tuple(f"{child.path} is no domain: it has no images, only {child.count_others()}." for child in foreign)
    if len(train) < 2:
        advice = (
            f"{next(iter(train.values()), inner).path} is the only domain, and translation needs at least two. Give a "
            "folder that holds one folder of images for each domain, or a table with a class column. For two pictures "
            "side by side in each file, add --layout=pix2pix."
        )
        raise UserError("\n".join([advice, *notes]))
    if held_out := [name for name in train if split_named(name) in ("test", "val")]:
        raise UserError(
            f"{inner.path} has {' and '.join(held_out)}, but no training pictures in a train folder beside it. "
            "Put the domains' folders into train."
        )
    known = {fold(name) for name in train}
    held = {split: _test_domains(folder, known) for split, folder in splits.items()}
    return from_domain_folders({"train": train} | held, notes, keep_masks=options.layout == "folders")


def from_domain_folders(splits: BySplit, notes: tuple[str, ...] = (), *, keep_masks: bool = False) -> Listing:
    """Every picture below each domain's folder, apart from other pictures' masks."""
    train = splits["train"]
    if empty := [folder.path for folder in train.values() if not folder.has_images()]:
        raise UserError(f"There are no images in {', '.join(empty)}. Put some there, or move the folder elsewhere.")
    spellings = collections.defaultdict(list)
    for name in train:
        spellings[fold(name)].append(name)
    if clash := next((names for names in spellings.values() if len(names) > 1), None):
        raise UserError(f"{' and '.join(train[name].path for name in clash)} name one domain. Merge or rename them.")

    examples: list[Example] = []
    masks: list[str] = []
    for split in ("train", "test", "val"):
        for name, folder in splits.get(split, {}).items():
            if fold(name) in spellings:
                labels, own_masks = (spellings[fold(name)][0],), set() if keep_masks else _masks(folder)
                examples += [Example(p, labels, s) for p, s in images_by_split(folder, split) if p not in own_masks]
                masks += sorted(own_masks)
            elif folder.has_images() and (split == "test" or all(e.split != "test" for e in examples)):
                raise UserError(f"{folder.path}: no such domain in training ({', '.join(train)}). Rename or move it.")
    if masks:
        notes += (f"{len(masks):,} files are taken for masks, such as {masks[0]}. --layout=folders keeps them.",)
    return Listing(Domains(tuple(train)), examples, lambda e: name_bucket(e.path, train[e.labels[0]]), notes)


def _masks(domain: Folder) -> set[str]:
    """Files such as `1_mask.png` or `masks/1.png`, where the domain also has the picture, `1.jpg` or `images/1.jpg`."""
    names = {path: path[len(domain.path) :].rpartition(".")[0].lower() for path in domain.all_images()}
    suspects = {path for path, name in names.items() if _MASK.search(name)}
    if not suspects:
        return suspects
    scenes = {path: tuple(re.findall(r"[^\W_]+", _NOT_THE_SCENE.sub("", name))) for path, name in names.items()}
    pictured = {scene for path, scene in scenes.items() if path not in suspects}
    return {path for path in suspects if scenes[path] in pictured}


def _test_domains(folder: Folder, known: set[str]) -> dict[str, Folder]:
    """A lone folder is a wrapper, unless it has a domain's name or directly holds the pictures under another."""
    match folder.folders:
        case [only] if fold(only.name) not in known and (only.folders or split_named(only.name)):
            return _test_domains(only, known)
    return {child.name: child for child in folder.folders}
