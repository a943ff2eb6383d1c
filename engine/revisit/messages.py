"""What the pool and its children say to each other."""

import msgspec


class Setup(msgspec.Struct, array_like=True):
    """The first request. The child replies once its job is ready."""

    settings: msgspec.Raw
    fps: float
    spill_folder: bytes


class Request(msgspec.Struct, array_like=True):
    number: int
    record: msgspec.Raw
    content: bytes | None = None  # another child has read and checked the file
    hand_over: bool = False  # give a small member's bytes back, for an idle child to work on


class Reply(msgspec.Struct, array_like=True):
    working: bool = False  # only a sign of life: the reply is still to come
    answer: bytes | None = None  # the job's, as MessagePack
    content: bytes | None = None
    error: str | None = None
    reached: bool = True  # false if the error is of this copy of the file, not of its content
    in_place: bool = False  # any child can reach this file's siblings without unpacking
    fatal: bool = False  # the error is the run's
