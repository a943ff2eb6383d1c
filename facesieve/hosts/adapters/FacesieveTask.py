"""An IPED task that finds faces with facesieve. `facesieve integrate iped` installs it."""

import json

from facesieve_client import Client

logger = globals().get("logger")  # IPED sets it after importing this module

_CLIENT = Client()
_MEDIA_TYPES = ("image/", "video/", "application/mp4", "application/vnd.rn-realmedia")


class FacesieveTask:
    """IPED makes one for each of its threads, and they share one worker."""

    def isEnabled(self):
        return True

    def getConfigurables(self):
        return []

    def init(self, configuration):
        logger.info("[FacesieveTask] " + json.dumps(_CLIENT.open()))

    def finish(self):
        """IPED calls this once every item is done, but less often than it called `init`."""
        _CLIENT.close(for_all=True)

    def process(self, item):
        if item.isDir() or not _media_type(item).startswith(_MEDIA_TYPES):
            return
        try:
            record = _CLIENT.scan_path(item.getTempFile().getAbsolutePath())
        except Exception as error:  # IPED would only log it, and the item would look empty
            record = {"status": "failed", "error": str(error)}
        item.setExtraAttribute("facesieve:status", record["status"])
        if record["error"]:
            item.setExtraAttribute("facesieve:error", record["error"])
        if record["status"] in ("ok", "partial"):
            _describe(item, record["faces"])
            if _CLIENT.config.get("take_over") and _is_cropped_from_itself(item, record):
                _take_over(item, record["faces"])


def _media_type(item):
    media_type = item.getMediaType()
    return "" if media_type is None else media_type.toString()


def _describe(item, faces):
    item.setExtraAttribute("facesieve:count", len(faces))
    if faces:
        item.setExtraAttribute("facesieve:bestScore", float(max(face["score"] for face in faces)))
        item.setExtraAttribute("facesieve:faces", [json.dumps(face) for face in faces])
    matches = [face["match"] for face in faces if face["match"] is not None]
    if matches:
        item.setExtraAttribute("facesieve:bestMatch", float(max(matches)))


def _is_cropped_from_itself(item, record):
    """Otherwise IPED reads boxes against a preview, whose pixels are not the file's."""
    has_preview = hasattr(item, "hasPreview") and item.hasPreview()
    is_still = record["frames"] == 1 and _media_type(item).startswith("image/")
    return is_still and item.getViewFile() is None and not has_preview


def _take_over(item, faces):
    """IPED's own face task then skips the item. It wants lists: top, right, bottom, left."""
    boxes = [[round(face["box"][side]) for side in (1, 2, 3, 0)] for face in faces]
    item.setExtraAttribute("face_count", len(boxes))
    if boxes:
        item.setExtraAttribute("face_locations", boxes)
