"""What can be wrong with one piece of evidence. Each becomes that file's record, never a stop."""

from facesieve.export.errors import FacesieveError


class EvidenceError(FacesieveError):
    """The file could not be read or decoded: `failed`, or `partial` if some of it was scanned."""


class Refused(EvidenceError):
    """The file is past a limit, encrypted, or a container that we cannot open: `refused`."""


class PastExpansion(Refused):
    """The file would take its container past the limit on expansion."""

    def __init__(self, consequence: str = "") -> None:
        super().__init__(
            f"past the limit on expansion: it may be a decompression bomb{consequence}"
        )


class NotMedia(EvidenceError):
    """The file looked like media and holds no picture, as an MP4 of sound does: `not_media`."""


class Unsupported(EvidenceError):
    """A decoder lacks a feature that the file uses. That is no damage: another may give it all."""


class Transient(EvidenceError):
    """The cause is not in the file's content, so a resumed case tries the file again."""


class MissingExtra(Refused, Transient):
    """An optional package would open the file."""


class MissingPart(Transient):
    """The bytes lie past the end of a disk image, perhaps in a segment that is yet to come."""


class Changed(Transient):
    """The file was written to during the scan."""

    def __init__(self) -> None:
        super().__init__("the file changed while it was being scanned")


class ReadError(Transient):
    """The system could not give bytes that exist. Nothing may be concluded about them."""
