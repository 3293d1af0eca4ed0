"""Any tool's pictures, laid out `<target>/<source>/<name>` or `<target>/<name>`, and the real ones they came from."""

import collections
import os
import re
import statistics
from pathlib import Path

import numpy as np

from g2gan_jax.data.inventory import evenly
from g2gan_jax.data.layouts.listing import Example, Listing
from g2gan_jax.data.pipeline import crop
from g2gan_jax.data.survey import in_levels, read_example, survey
from g2gan_jax.domains import Domains, fold, folder_name
from g2gan_jax.errors import UserError
from g2gan_jax.evaluation.methods import Method, Translation
from g2gan_jax.evaluation.real import RealPictures
from g2gan_jax.io.images import eight_bit
from g2gan_jax.io.levels import Levels
from g2gan_jax.io.scan import scan

_LAYOUT = "Lay the pictures out as <target>/<source>/<name>, or as <target>/<name>."
# CycleGAN's test script writes each input, its translation and its reconstruction into one folder.
_CYCLEGAN = re.compile(r"(?P<name>.+)_(?P<kind>real|fake|rec|idt)(?:_(?P<side>[AB]))?\.\w+")

Name = tuple[str, ...]  # The last parts of a path, folded.


class Generated:
    """A folder of readable pictures. `size` is their usual shorter side."""

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise UserError(f"There is no folder {path}. {_LAYOUT}")
        self._root = scan(path, with_results=True)
        matches = {file: _CYCLEGAN.fullmatch(file) for file in self._root.all_images()}
        faked = {match["name"] for match in matches.values() if match and match["kind"] == "fake"}
        self._cyclegan = {file: match for file, match in matches.items() if match and match["name"] in faked}
        examples = [Example(file, (folder.name,)) for folder in self._root.folders for file in folder.all_images()]
        examples += [Example(file, ("",)) for file in self._root.images if self._side(file)]
        examples = [e for e in examples if e.path not in self._cyclegan or self._cyclegan[e.path]["kind"] == "fake"]
        if not examples:
            raise UserError(f"{path} has no folders of pictures. {_LAYOUT}")
        self._listing = Listing(Domains(()), examples)
        findings = [finding for finding, _ in survey(self._listing, 16)]
        if problems := [f"\n  {e}: {f.problem}" for e, f in zip(examples, findings, strict=True) if f.problem]:
            raise UserError(f"These files cannot be read:{''.join(problems)}\nMend or remove them.")
        self.size = statistics.median_low(min(finding.width, finding.height) for finding in findings)

    def as_method(self, name: str, real: RealPictures) -> Method:
        by_side = all(self._side(example.path) for example in self._listing.examples)
        found = self._identify_cyclegan(real) if by_side and not self._is_by_target(real) else self._identify(real)
        own = [each for each in found if each.domain == each.target or _is_already(real, each)]
        leaked = [each for each in found if each.source in real.inventory.repeats]
        kept = sorted({*found} - {*own, *leaked}, key=lambda each: each.stored)
        if not kept:
            raise UserError(f"{self._root.path} has only translations into a picture's own domain, which never count.")

        most = real.limit * (len(real.targets) - 1)  # As many as a model is asked for.
        translations = [each for t in real.targets for each in evenly([e for e in kept if e.target == t], most)]
        splits = [real.listing.examples[each.source].split for each in translations if each.source is not None]
        counts = {
            "translations into their own domain are left out": len(own),
            "translations of test pictures that copy a trained-on one are left out": len({*leaked} - {*own}),
            "have no known input, so no structure or paired error": len(translations) - len(splits),
            "were made from training pictures, which can flatter a method": splits.count("train"),
        }
        notes = tuple(f"{count:,} {text}" for text, count in counts.items() if count)
        return Method(name, translations, lambda each: self._draw(each, real), notes)

    def _draw(self, translation: Translation, real: RealPictures) -> np.ndarray:
        """A deep picture is read in its target's range, if its values are of that kind."""
        finding, pixels = read_example(self._listing, self._listing.examples[translation.stored], real.size)
        target = real.inventory.levels[real.listing.domains.targets()[translation.target][0]]
        fits = target.channels == finding.levels.channels and target.share_of(finding.levels) > 0.5
        return eight_bit(in_levels(crop(pixels, real.size), finding.levels, target if fits else Levels()))

    def _side(self, file: str) -> str | None:
        """`A` or `B`, for a file that CycleGAN has named after its domain."""
        return self._cyclegan[file]["side"] if file in self._cyclegan else None

    def _is_by_target(self, real: RealPictures) -> bool:
        targets = {fold(folder_name(target)) for target in real.targets}
        return all(fold(example.labels[0]) in targets for example in self._listing.examples)

    def _identify_cyclegan(self, real: RealPictures) -> list[Translation]:
        """Both translations carry the name of the input from A, so only that into B has a known source."""
        domains = real.listing.domains.names
        if len(domains) != 2 or (real.listing.layout not in ("cyclegan", "pix2pix") and domains != ("A", "B")):
            raise UserError(f"{self._root.path} has CycleGAN's names, but the data has no A and B. {_LAYOUT}")
        of_a = [index for index in real.inventory.readable["test"].tolist() if real.domain(index) == domains[0]]
        inputs = {Path(real.listing.examples[index].path).stem: index for index in of_a}
        matches = [self._cyclegan[example.path] for example in self._listing.examples]
        return [
            Translation(domains[1], inputs.get(os.path.basename(match["name"])), domains[0], stored)
            if match["side"] == "B"
            else Translation(domains[0], None, domains[1], stored)
            for stored, match in enumerate(matches)
        ]

    def _identify(self, real: RealPictures) -> list[Translation]:
        """Every picture's target, and what its path tells of its source."""
        examples, folders = self._listing.examples, _domain_folders(real)
        try:
            spelt = {folder_name(target): target for target in real.targets}
            targets = {name: real.target(spelt.get(name, name)) for name in {e.labels[0] for e in examples}}
        except UserError as error:
            raise UserError(f"{self._root.path} has a folder that is no target. {error}\n{_LAYOUT}") from None
        names = [tuple(map(fold, Path(e.path).relative_to(self._root.path).parts[1:])) for e in examples]
        if real.listing.domains.attributes:  # Folders such as not_young say nothing that the labels do not.
            names = [name[1:] if len(name) > 1 and name[0] in map(fold, real.targets) else name for name in names]
        found = []
        for stored, (example, parts, source) in enumerate(
            zip(examples, names, _find_sources(names, real), strict=True)
        ):
            named = next((folders[part] for part in parts[:-1] if part in folders), None)
            if source is None and named is None and len(parts) > 1:
                raise UserError(f"Cannot tell which domain {example} came from: {parts[0]} is none. {_LAYOUT}")
            domain = named if source is None else real.domain(source)
            found.append(Translation(targets[example.labels[0]], source, domain, stored))
        if _has_domains_in_one_folder(real):
            return found

        # A bare name may be the input's or the true answer's, so it gives no source. But if a folder has names from
        # other domains, they are the inputs', and those from its own must not count.
        by_input = {each.target for each in found if each.domain not in (None, each.target)}
        return [
            each
            if len(parts) > 1 or (each.domain == each.target and each.target in by_input)
            else each._replace(source=None, domain=None)
            for each, parts in zip(found, names, strict=True)
        ]


def _is_already(real: RealPictures, translation: Translation) -> bool:
    return translation.source is not None and real.targets[translation.target][translation.source]


def _has_domains_in_one_folder(real: RealPictures) -> bool:
    kinds = {(os.path.dirname(example.path), example.labels) for example in real.listing.examples}
    return real.listing.domains.attributes or len(kinds) > len({folder for folder, _ in kinds})


def _find_sources(names: list[Name], real: RealPictures) -> list[int | None]:
    """Each name's real picture. The splits may repeat each other's names, so the one that has more of them wins."""
    found = (_look_up(names, real, real.inventory.readable[split].tolist()) for split in ("test", "train"))
    first, second = sorted(found, key=lambda matches: sum(not match for match in matches))
    return [min(match) if len(match := a or b) == 1 else None for a, b in zip(first, second, strict=True)]


def _look_up(names: list[Name], real: RealPictures, indices: list[int]) -> list[set[int]]:
    """For each name, the pictures whose path ends in it. Their domain may stand for the first folder."""
    depths, known = {len(name) for name in names}, collections.defaultdict(set)
    for index in indices:
        (*folders, file), domain = fold(real.listing.examples[index].path).split(os.sep), real.domain(index)
        for parts in ((*folders, file), (*folders, os.path.splitext(file)[0])):  # 1.jpg gives 1.jpg.png or 1.png.
            for depth in depths:
                known[parts[-depth:]].add(index)
                if domain and depth > 1:
                    known[fold(folder_name(domain)), *parts[1 - depth :]].add(index)
    return [known[*name[:-1], os.path.splitext(name[-1])[0]] for name in names]


def _domain_folders(real: RealPictures) -> dict[str, str]:
    """The domain that a folder's name stands for: its own, or that of a folder of the data's such as testA."""
    if real.listing.domains.attributes:
        return {}
    domains: dict[str, set[str]] = collections.defaultdict(set)
    for example in real.listing.examples:
        domains[fold(os.path.basename(os.path.dirname(example.path)))].update(example.labels)
    pure = {folder: min(names) for folder, names in domains.items() if len(names) == 1}
    return pure | {fold(folder_name(name)): name for name in real.targets}
