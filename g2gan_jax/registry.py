"""The names by which a config chooses architectures, further losses and callbacks.

A run or a model stores only such a name, never code or a path to it. So opening one runs nothing of its own.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

from g2gan_jax.errors import UserError


@dataclasses.dataclass(frozen=True)
class Registry:
    kind: str
    entries: dict[str, Any] = dataclasses.field(default_factory=dict)

    def register[Entry](self, name: str) -> Callable[[Entry], Entry]:
        """A decorator that makes a class or a function known by this name. See docs/extending.md."""
        if not (isinstance(name, str) and name.isidentifier()):
            raise UserError(f'register_{self.kind} takes a name of letters and digits, such as "mine", not {name!r}.')

        def enter(entry: Entry) -> Entry:
            if name in self.entries and self.entries[name].__module__.startswith(f"{__package__}."):
                raise UserError(f"'{name}' is a built-in {self.kind}. Register yours under another name.")
            self.entries[name] = entry
            return entry

        return enter

    def __getitem__(self, name: str) -> Any:
        if name not in self.entries:
            known = f" Choose from: {', '.join(self.entries)}." if self.entries else ""
            raise UserError(f"There is no {self.kind} '{name}'.{known} {OWN_CODE}")
        return self.entries[name]


OWN_CODE = "If it is your own, name the file that registers it with --plugin=FILE, or in Python import that file first."

GENERATORS, DISCRIMINATORS = Registry("generator"), Registry("discriminator")
LOSSES, CALLBACKS = Registry("loss"), Registry("callback")

register_generator, register_discriminator = GENERATORS.register, DISCRIMINATORS.register
register_loss, register_callback = LOSSES.register, CALLBACKS.register
