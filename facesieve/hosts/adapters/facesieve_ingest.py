"""An Autopsy ingest module that finds faces with facesieve. It runs on Jython 2.7."""

import json

from facesieve_client import Client, WorkerError
from java.io import File
from java.lang import Exception as JavaException
from java.nio.file import Files
from java.util import Base64
from java.util.logging import Level
from org.sleuthkit.autopsy.casemodule import Case
from org.sleuthkit.autopsy.coreutils import Logger
from org.sleuthkit.autopsy.datamodel import ContentUtils
from org.sleuthkit.autopsy.ingest import FileIngestModule, IngestModule, IngestModuleFactoryAdapter
from org.sleuthkit.datamodel import (
    BlackboardArtifact,
    BlackboardAttribute,
    ReadContentInputStream,
    Score,
    TskData,
)

NAME = "facesieve"
_HEAD_BYTES = 4096
_SENT_BYTES = 16 << 20  # a larger file goes through the case's temporary folder
_KINDS = TskData.TSK_DB_FILES_TYPE_ENUM
_NOT_FILES = (_KINDS.UNALLOC_BLOCKS, _KINDS.UNUSED_BLOCKS, _KINDS.SLACK)
_CLIENT = Client()


class FacesieveFactory(IngestModuleFactoryAdapter):
    def getModuleDisplayName(self):
        return NAME

    def getModuleDescription(self):
        return "Finds the faces in pictures and video."

    def getModuleVersionNumber(self):
        return "1.0"

    def isFileIngestModuleFactory(self):
        return True

    def createFileIngestModule(self, settings):
        return FacesieveModule()


class FacesieveModule(FileIngestModule):
    """Autopsy makes one for each of its threads, and they share one worker."""

    def __init__(self):
        self._client, self._job = None, None

    def startUp(self, context):
        try:
            manifest = _CLIENT.open()
        except WorkerError as error:
            raise IngestModule.IngestModuleException(error.args[0])
        self._client, self._job = _CLIENT, context.getJobId()  # Autopsy may reload this module
        Logger.getLogger(NAME).log(Level.INFO, json.dumps(manifest))

    def shutDown(self):
        if self._client:
            self._client.close()
            self._client = None

    def process(self, file):
        if not file.isFile() or file.getType() in _NOT_FILES or not file.getSize():
            return IngestModule.ProcessResult.OK
        try:
            record = self._scan(file)
        except WorkerError as error:
            record = {"status": "failed", "error": error.args[0], "faces": []}
        except JavaException as error:  # the image cannot be read here
            record = {"status": "failed", "error": error.toString(), "faces": []}
        if record and record["faces"]:
            self._post(file, "Faces", _summary(record["faces"]), json.dumps(record["faces"]))
        if record and record["status"] in ("partial", "refused", "failed"):
            self._post(file, "Not fully scanned for faces", record["status"], record["error"])
        return IngestModule.ProcessResult.OK

    def _scan(self, file):
        """None unless the content, whatever its name, is a picture or a video."""
        if not self._client.format_of(_base64(file, _HEAD_BYTES)):
            return None
        if file.getSize() <= _SENT_BYTES:
            return self._client.scan_base64(_base64(file, _SENT_BYTES))
        folder = File(Case.getCurrentCase().getTempDirectory()).toPath()
        copy = Files.createTempFile(folder, NAME, "").toFile()  # its owner's only
        try:
            ContentUtils.writeToFile(file, copy)
            return self._client.scan_path(copy.getAbsolutePath())
        finally:
            copy.delete()

    def _post(self, file, set_name, conclusion, comment):
        attributes = [
            BlackboardAttribute(BlackboardAttribute.Type.TSK_SET_NAME, NAME, set_name),
            BlackboardAttribute(BlackboardAttribute.Type.TSK_COMMENT, NAME, comment or conclusion),
        ]
        kind = BlackboardArtifact.Type.TSK_INTERESTING_ITEM
        added = file.newAnalysisResult(
            kind, Score.SCORE_UNKNOWN, conclusion, set_name, None, attributes
        )
        blackboard = Case.getCurrentCase().getSleuthkitCase().getBlackboard()
        blackboard.postArtifact(added.getAnalysisResult(), NAME, self._job)


def _base64(file, most):
    stream = ReadContentInputStream(file)
    try:
        return Base64.getEncoder().encodeToString(stream.readNBytes(most))
    finally:
        stream.close()


def _summary(faces):
    best = max(face["score"] for face in faces)
    return "{} found, best score {:.2f}".format(len(faces), best)
