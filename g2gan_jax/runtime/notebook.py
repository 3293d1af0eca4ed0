"""Training inside a notebook."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from typing import Any

NOISY_LOGGERS = ("absl", "asyncio")  # Orbax, grain and tfds remark on their workings, and log what they then raise.


def in_notebook() -> bool:
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return hasattr(shell, "kernel")


def bar_options() -> dict[str, Any]:
    """For tqdm. A notebook is no terminal, but it can redraw a line. It would show standard error in red."""
    return {"disable": False, "file": sys.stdout, "mininterval": 1} if in_notebook() else {"disable": None}


class InlinePicture:
    """One place in a cell's output, whose picture is replaced. Outside a notebook it shows nothing."""

    def __init__(self) -> None:
        self._place = sys.modules["IPython"].display.display({}, raw=True, display_id=True) if in_notebook() else None

    def show(self, png: bytes) -> None:
        if self._place:
            self._place.update(sys.modules["IPython"].display.Image(png))


@contextlib.contextmanager
def quiet_libraries() -> Iterator[None]:
    """Only for its duration, and only where the user has set no level."""
    loggers = [each for each in map(logging.getLogger, NOISY_LOGGERS) if each.level == logging.NOTSET]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger in loggers:
            logger.setLevel(logging.NOTSET)
