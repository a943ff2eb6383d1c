"""What can be wrong with one piece of evidence. Each becomes that file's record, never a stop."""

from facesieve.export.errors import FacesieveError


class EvidenceError(FacesieveError):
    """The file could not be read or decoded: `failed`, or `partial` if some of it was scanned."""


class Refused(EvidenceError):
    """The file is past a limit, encrypted, or a container that we cannot open: `refused`."""


class MissingExtra(Refused):
    """An optional package would open the file. A resumed case tries it again."""


class NotMedia(EvidenceError):
    """The file looked like media and holds no picture, as an MP4 of sound does: `not_media`."""
