"""An AFF4 file's members: the plain ones of its ZIP, and then what its images hold."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO
from urllib.parse import unquote
from zipfile import ZipInfo

from facesieve.engine.container import Container, Member
from facesieve.engine.containers import disk, refused
from facesieve.engine.containers.aff4 import streams, turtle
from facesieve.engine.containers.archives.zip import Zip
from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.inner import members_of
from facesieve.engine.errors import EvidenceError, ReadError, Refused
from facesieve.engine.files.streams import random_access

_IMAGE_PART = re.compile(r"/(?:\d{8}|map)\Z")
_KEY = "image-"
_MOST_HELD = 256 << 20  # of a compressed part


class Volume(Zip):
    """A key is the ZIP's, or `image-N` for a file, or `image-N/` and a key in that disk."""

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        self._keys = {unquote(entry.filename): str(n) for n, entry in enumerate(self._entries)}
        text = (
            self._whole("information.turtle").read() if "information.turtle" in self._keys else b""
        )
        self._facts = facts = turtle.parse(text.decode(errors="replace"))
        maps = [name for name in facts if streams.is_a(facts, name, "Map")]
        mapped = {target for name in maps for target in self._targets(name)}
        plain = [name for name in facts if streams.is_a(facts, name, "ImageStream")]
        self._images = maps + [name for name in plain if name not in mapped]
        # The versions before the standard index their chunks otherwise.
        self._is_standard = bool(self._images) and not any(k.endswith("/index") for k in self._keys)
        self._described = {self._name_of(name, "") for name in maps + plain}
        self._disks: dict[int, Container] = {}

    def members(self) -> Iterator[Member]:
        unread = None
        for member in super().members():
            if self._is_unread(member.name):
                member.problem = unread = refused.refusal("aff4")
            elif _IMAGE_PART.search(member.name):
                member.skipped = "a part of an image, whose files are listed after it"
            yield member
        for number in range(1, len(self._images) + 1) if self._is_standard else ():
            yield from self._listed(number)
        if unread:
            raise unread

    def open(self, key: str) -> BinaryIO:
        if not key.startswith(_KEY):
            return super().open(key)
        number, _, inner = key.removeprefix(_KEY).partition("/")
        if inner:
            return self._disk(int(number)).open(inner)
        image = self._image(int(number))
        return random_access(image.read_at, image.size)

    def _covered(self) -> list[ZipInfo]:
        return [entry for entry in self._entries if not self._is_unread(entry.filename)]

    def _is_unread(self, name: str) -> bool:
        is_described = unquote(name).rpartition("/")[0] + "/" in self._described
        return bool(_IMAGE_PART.search(name)) and not (self._is_standard and is_described)

    def _listed(self, number: int) -> Iterator[Member]:
        subject, key = self._images[number - 1], f"{_KEY}{number}"
        try:
            if streams.is_a(self._facts, subject, "FileImage"):
                name = (self._facts[subject]["originalFileName"] or [subject])[0]
                yield Member(key, name, self._image(number).size)
            else:
                yield from members_of(self._disk(number), key, key)
        except ReadError:
            raise
        except EvidenceError as error:
            yield Member(key, key, problem=error)

    def _image(self, number: int) -> Image:
        return streams.open_image(self._facts, self._images[number - 1], self._part)

    def _disk(self, number: int) -> Container:
        if number not in self._disks:
            with disk.needing_the_extra():
                from facesieve.engine.containers.disk.volumes import Disk
            self._disks[number] = Disk(self._image(number))
        return self._disks[number]

    def _targets(self, subject: str) -> list[str]:
        is_there = self._name_of(subject, "idx") in self._keys
        return (
            self._part(subject, "idx").read().decode(errors="replace").split() if is_there else []
        )

    def _part(self, subject: str, part: str) -> BinaryIO:
        if (name := self._name_of(subject, part)) not in self._keys:
            raise EvidenceError("a part of the AFF4 image is missing from it")
        return self._whole(name)

    def _name_of(self, subject: str, part: str) -> str:
        """An object below the file's own address is named from there."""
        return unquote(re.sub(r"\Aaff4://[^/]+/", "", subject) + "/" + part)

    def _whole(self, name: str) -> BinaryIO:
        stream = super().open(self._keys[name])
        if stream.seekable():
            return stream
        if self._entries[int(self._keys[name])].file_size > _MOST_HELD:
            raise Refused(f"past the limit of {_MOST_HELD >> 20} MiB for a packed part of AFF4")
        return io.BytesIO(stream.read())
