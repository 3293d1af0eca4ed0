"""Any tool's pictures, laid out `<target>/<source>/<name>` or `<target>/<name>`, and the real ones they came from."""

import collections
import os
import statistics
from pathlib import Path

from g2gan_jax.data.layouts.listing import Example, Listing
from g2gan_jax.data.survey import survey
from g2gan_jax.domains import Domains, fold, folder_name
from g2gan_jax.errors import UserError
from g2gan_jax.evaluation.methods import Method, Translation
from g2gan_jax.evaluation.real import RealPictures, read_square
from g2gan_jax.scan import scan

_LAYOUT = "Lay the pictures out as <target>/<source>/<name>, or as <target>/<name>."

Name = tuple[str, ...]  # The last parts of a path, folded.


class Generated:
    """A folder of readable pictures. `size` is their usual shorter side."""

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise UserError(f"There is no folder {path}. {_LAYOUT}")
        self._root = scan(path)
        examples = [Example(file, (folder.name,)) for folder in self._root.folders for file in folder.all_images()]
        if not examples:
            raise UserError(f"{path} has no folders of pictures. {_LAYOUT}")
        self._listing = Listing(Domains(()), examples)
        findings = [finding for finding, _ in survey(self._listing, 16)]
        if problems := [f"\n  {e}: {f.problem}" for e, f in zip(examples, findings, strict=True) if f.problem]:
            raise UserError(f"These files cannot be read:{''.join(problems)}\nMend or remove them.")
        self.size = statistics.median_low(min(finding.width, finding.height) for finding in findings)

    def as_method(self, name: str, real: RealPictures) -> Method:
        examples = self._listing.examples
        targets = self._targets(real)
        names = [tuple(map(fold, Path(e.path).relative_to(self._root.path).parts[1:])) for e in examples]
        sources, folders = _find_sources(names, real), _domain_folders(real)

        by_target, own = collections.defaultdict(list), 0
        for stored, (example, parts, source) in enumerate(zip(examples, names, sources, strict=True)):
            named = next((folders[part] for part in parts[:-1] if part in folders), None)
            target, domain = targets[example.labels[0]], named if source is None else real.domain(source)
            if source is None and domain is None and len(parts) > 1:
                raise UserError(f"Cannot tell which domain {example} came from: {parts[0]} is none. {_LAYOUT}")
            if domain == target or (source is not None and real.targets[target][source]):
                own += 1
            else:
                by_target[target].append(Translation(target, source, domain, stored))
        if not by_target:
            raise UserError(f"{self._root.path} has only translations into a picture's own domain, which never count.")

        most = real.limit * (len(real.targets) - 1)  # As many as a model is asked for.
        translations = [each for group in by_target.values() for each in group[:: -(-len(group) // most)]]
        found = [real.listing.examples[each.source].split for each in translations if each.source is not None]
        counts = {
            "translations into their own domain are left out": own,
            "have no input of their name in the data, so no structure or paired error": len(translations) - len(found),
            "were made from training pictures, which can flatter a method": found.count("train"),
        }
        notes = [f"{count:,} {text}" for text, count in counts.items() if count]
        if missing := [target for target in real.targets if target not in by_target]:
            notes.append(f"there is nothing for {', '.join(missing)}, so its means cover fewer targets")
        return Method(
            name, translations, lambda each: read_square(self._listing, examples[each.stored], real.size), tuple(notes)
        )

    def _targets(self, real: RealPictures) -> dict[str, str]:
        spellings = {spell(folder_name(target)): target for spell in (fold, str) for target in real.targets}
        folders = [folder.name for folder in self._root.folders if folder.has_images()]
        if unknown := [name for name in folders if fold(name) not in spellings]:
            raise UserError(
                f"{self._root.path} has the folders {', '.join(unknown)}, but the data's targets are "
                f"{', '.join(real.targets)}. {_LAYOUT}"
            )
        return {name: spellings.get(name, spellings[fold(name)]) for name in folders}


def _find_sources(names: list[Name], real: RealPictures) -> list[int | None]:
    """Each name's real picture. The splits may repeat each other's names, so the one that has more of them wins."""
    held_out, train = (
        _look_up(names, real, indices.tolist())
        for indices in (real.inventory.held_out(), real.inventory.readable["train"])
    )
    first, second = sorted((held_out, train), key=lambda found: found.count(None))
    return [b if a is None else a for a, b in zip(first, second, strict=True)]


def _look_up(names: list[Name], real: RealPictures, indices: list[int]) -> list[int | None]:
    """A name must be the end of exactly one picture's path, with its domain or its own folders in front.

    A bare name counts only in data that keeps all domains in one folder. Elsewhere, it could be the true answer's.
    """
    examples = real.listing.examples
    kinds = collections.defaultdict(set)
    for index in indices:
        kinds[os.path.dirname(examples[index].path)].add(examples[index].labels)
    depths, known = {len(name) for name in names}, collections.defaultdict(set)
    for index in indices:
        path, domain = examples[index].path, real.domain(index)
        *folders, file = fold(path).split(os.sep)
        mixed = domain is None or len(kinds[os.path.dirname(path)]) > 1
        for parts in ((*folders, file), (*folders, os.path.splitext(file)[0])):  # 1.jpg gives 1.jpg.png or 1.png.
            for depth in depths - (set() if mixed else {1}):
                known[parts[-depth:]].add(index)
                if domain and depth > 1:
                    known[fold(folder_name(domain)), *parts[1 - depth :]].add(index)
    matches = (known.get((*name[:-1], os.path.splitext(name[-1])[0]), ()) for name in names)
    return [min(match) if len(match) == 1 else None for match in matches]


def _domain_folders(real: RealPictures) -> dict[str, str]:
    """The domain that a folder's name stands for: its own, or that of a folder of the data's such as testA."""
    if real.listing.domains.attributes:
        return {}
    domains: dict[str, set[str]] = collections.defaultdict(set)
    for example in real.listing.examples:
        domains[fold(os.path.basename(os.path.dirname(example.path)))].update(example.labels)
    pure = {folder: min(names) for folder, names in domains.items() if len(names) == 1}
    return pure | {fold(folder_name(name)): name for name in real.targets}
