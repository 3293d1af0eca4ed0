"""A run's TensorBoard events."""

import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter


class Board:
    """Tells TensorBoard to forget whatever an earlier start wrote past `first_step`."""

    def __init__(self, workdir: Path, first_step: int) -> None:
        self._writer = EventFileWriter(str(workdir.resolve()))
        self._write(first_step + 1, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, step: int, values: dict[str, float]) -> None:
        self._write(step, summary=Summary(value=[Summary.Value(tag=tag, simple_value=v) for tag, v in values.items()]))

    def image(self, step: int, tag: str, png: Path, size: tuple[int, int]) -> None:
        image = Summary.Image(width=size[0], height=size[1], encoded_image_string=png.read_bytes())
        self._write(step, summary=Summary(value=[Summary.Value(tag=tag, image=image)]))

    def close(self) -> None:
        self._writer.close()

    def _write(self, step: int, **contents: object) -> None:
        self._writer.add_event(Event(wall_time=time.time(), step=step, **contents))
        self._writer.flush()
