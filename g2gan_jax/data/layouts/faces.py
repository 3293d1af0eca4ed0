"""Face databases whose file names give the person and the expression: Bu3dfe, AR and RaFD.

Each is read as it is downloaded or as a copy sorted into domain folders. Either way the faces are cropped square, and
a test split that we choose takes whole people.
"""

import collections
import dataclasses
import os
import re
from collections.abc import Mapping

from g2gan_jax.data.layouts.folders import own_folders
from g2gan_jax.data.layouts.listing import Example, LayoutOptions, Listing, unwrap
from g2gan_jax.data.layouts.splits import images_by_split, split_named
from g2gan_jax.domains import Domains
from g2gan_jax.errors import UserError
from g2gan_jax.io.scan import Folder


@dataclasses.dataclass(frozen=True)
class FaceSet:
    """A layout, given by how its files are named.

    Attributes:
        name: The layout's name.
        pattern: A file's name without its suffix, in lower case, with the groups `number` (the person's) and `code`.
        expressions: The domain of each code. Pictures with other codes are left out.
        archive_folder: The names of the folders that the download itself has.
        test_one_in: People whose number leaves the remainder `test_remainder` are held out.
    """

    name: str
    pattern: str
    expressions: Mapping[str, str]
    archive_folder: str
    test_one_in: int = 10
    test_remainder: int = 5

    def __call__(self, root: Folder, options: LayoutOptions) -> Listing | None:
        pattern = re.compile(self.pattern + r"\.\w+")
        faces = {path: m for path in root.all_images() if (m := pattern.fullmatch(path.rpartition(os.sep)[2].lower()))}
        # A jet named F-16-1.jpg makes no face set.
        if options.layout != self.name and 4 * len(faces) < len([*root.all_images()]):
            return None
        compressed = re.compile(self.pattern + r"\.\w+\.(z|gz)")
        packed = [path for path in root.all_others() if compressed.fullmatch(os.path.basename(path).lower())]
        if packed := [path for path in packed if path.rpartition(".")[0] not in faces]:
            raise UserError(f"{len(packed):,} pictures are compressed, such as {packed[0]}. Unpack them with gzip -dr.")
        if not faces:
            return None
        expressions = {path: self.expressions.get(match["code"]) for path, match in faces.items()}

        if options.layout == "folders" or self._is_sorted(root, expressions, options):
            listing = own_folders(root, options)
        else:
            named = ((path, expressions.get(path), split) for path, split in images_by_split(root))
            examples = [Example(path, (name,), split) for path, name, split in named if name]
            listing = Listing(Domains(tuple(sorted({example.labels[0] for example in examples}))), examples)

        def bucket(example: Example) -> int:
            number = int(faces[example.path]["number"]) if example.path in faces else self.test_remainder - 1
            return (number - self.test_remainder) % self.test_one_in

        return dataclasses.replace(
            listing, examples=[e._replace(part="square") for e in listing.examples], bucket=bucket
        )

    def _is_sorted(self, root: Folder, expressions: dict[str, str | None], options: LayoutOptions) -> bool:
        """Whether the folders name the domains. Folders that are neither that nor the download's are ambiguous."""
        root, contents = unwrap(root), collections.defaultdict(set)
        for path, expression in expressions.items():
            folders = path[len(root.path) + 1 :].lower().split(os.sep)[:-1] if path.startswith(root.path) else []
            own = [name for name in folders if not split_named(name) and not re.fullmatch(self.archive_folder, name)]
            contents[own[0] if own else ""].add(expression)
        if len(contents) < 2:
            return False
        if "" not in contents and all(len(found) == 1 for found in contents.values()):
            return True
        if options.layout == self.name:
            return False
        some = ", ".join(sorted(filter(None, contents))[:5])
        raise UserError(
            f"The files in {root.path} have {self.name} names, but its folders ({some}) "
            f"mix expressions. Add --layout={self.name} to learn the expressions, or --layout=folders for the folders."
        )


_BU3DFE_CODES = {"an": "angry", "di": "disgusted", "fe": "fearful", "ha": "happy", "ne": "neutral", "sa": "sad"}
_AR_FIRST_DAY = {1: "neutral", 2: "smile", 3: "anger", 4: "scream"}
_RAFD_EXPRESSIONS = ("angry", "contemptuous", "disgusted", "fearful", "happy", "neutral", "sad", "surprised")

bu3dfe = FaceSet(
    "bu3dfe",
    pattern=r"[fm](?P<number>\d{4})_(?P<code>[a-z]{2})\d\d[a-z]{2}_f2d",
    expressions=_BU3DFE_CODES | {"su": "surprised"},
    archive_folder=r"[fm]\d{4}",
)
ar = FaceSet(
    "ar",
    pattern=r"[mwf]-(?P<number>\d{2,3})-0?(?P<code>[1-9]\d?)",
    expressions={str(index + day): name for index, name in _AR_FIRST_DAY.items() for day in (0, 13)},
    archive_folder=r"db(f|faces)?\d+|[mwf]-\d+",
)
rafd = FaceSet(
    "rafd",
    pattern=r"rafd\d{3}_(?P<number>\d+)_[a-z]+_[a-z]+_(?P<code>[a-z]+)_[a-z]+",
    expressions={name: name for name in _RAFD_EXPRESSIONS},
    archive_folder=r"rafd\d{3}",
    test_one_in=3,
    test_remainder=0,
)
