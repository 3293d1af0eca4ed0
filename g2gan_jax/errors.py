"""The exceptions that the command line shows as a short message."""

import sys


class UserError(ValueError):
    """A mistake that the user can put right. The message names the cause and the remedy."""


class DivergedError(RuntimeError):
    """Training met a loss or a weight that is not finite."""


def storage_errors() -> tuple[type[Exception], ...]:
    """What a disk or a bucket raises. Those of gcsfs are not all OSErrors."""
    retry = sys.modules.get("gcsfs.retry")
    return (OSError, retry.HttpError, retry.ChecksumError, retry.NonRetryableError) if retry else (OSError,)


def expected_errors() -> tuple[type[Exception], ...]:
    """All that are no fault of the program's."""
    return (UserError, DivergedError, *storage_errors())
