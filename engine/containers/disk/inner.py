"""A disk inside a container that has other members too."""

from collections.abc import Iterator

from msgspec.structs import replace

from facesieve.engine.container import Container, Member
from facesieve.engine.errors import EvidenceError, ReadError


def members_of(disk: Container, key: str, name: str, outer: str = "") -> Iterator[Member]:
    """Under this key and this folder. `outer` is what the container will put before each key."""
    try:
        for member in disk.members():
            member.key, member.name = f"{key}/{member.key}", f"{name}/{member.name}"
            if area := member.area:
                area.recovered = [replace(p, key=f"{outer}{key}/{p.key}") for p in area.recovered]
            yield member
    except ReadError:
        raise
    except EvidenceError as error:
        yield Member(key, name, problem=error)
