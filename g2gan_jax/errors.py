"""The exceptions that the command line shows as a short message."""


class UserError(ValueError):
    """A mistake that the user can put right. The message names the cause and the remedy."""


class DivergedError(RuntimeError):
    """Training met a loss or a weight that is not finite."""
