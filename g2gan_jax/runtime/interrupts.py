"""Putting off Ctrl-C and SIGTERM until the run has been saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def deferred_interrupts() -> Iterator[list[int]]:
    """Collects the signals in the yielded list. On leaving, the first one goes to the handler that it was meant for."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)
    if received:
        if handlers.get(signal.Signals(received[0])) == signal.SIG_IGN:  # As in a shell's background job.
            raise SystemExit(128 + received[0])
        signal.raise_signal(received[0])
