"""A run's TensorBoard events."""

import time

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from g2gan_jax.io.storage import Journal, Location


class Board:
    """Tells TensorBoard to forget whatever an earlier start wrote past `first_step`."""

    def __init__(self, workdir: Location, first_step: int) -> None:
        self._writer = RecordWriter(Journal(workdir / f"events.out.tfevents.{time.time():.6f}"))
        self._write(0, file_version="brain.Event:2")
        self._write(first_step + 1, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, step: int, values: dict[str, float]) -> None:
        self._write(step, summary=Summary(value=[Summary.Value(tag=tag, simple_value=v) for tag, v in values.items()]))

    def image(self, step: int, tag: str, png: bytes, size: tuple[int, int]) -> None:
        image = Summary.Image(width=size[0], height=size[1], encoded_image_string=png)
        self._write(step, summary=Summary(value=[Summary.Value(tag=tag, image=image)]))

    def flush(self) -> None:
        self._writer.flush()

    def _write(self, step: int, **contents: object) -> None:
        self._writer.write(Event(wall_time=time.time(), step=step, **contents).SerializeToString())
