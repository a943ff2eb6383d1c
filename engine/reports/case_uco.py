"""Records as CASE/UCO JSON-LD, the format in which forensic tools exchange findings."""

import uuid
from collections.abc import Iterable
from datetime import datetime
from typing import Any, BinaryIO

import msgspec

from facesieve.engine.case import known_track
from facesieve.engine.record import Face, Record

Node = dict[str, Any]

_UCO = ("action", "core", "observable", "tool", "types")
_CONTEXT = {
    "facesieve": "urn:facesieve:terms:",
    "kb": "urn:facesieve:case:",
    "case-investigation": "https://ontology.caseontology.org/case/investigation/",
    **{f"uco-{name}": f"https://ontology.unifiedcyberontology.org/uco/{name}/" for name in _UCO},
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}
_encode = msgspec.json.Encoder().encode


def is_case_uco(head: bytes) -> bool:
    return head.startswith(b'{"@context":{"facesieve":')


def write_case_uco(records: Iterable[Record], manifest: dict[str, Any], file: BinaryIO) -> None:
    """One node a line, streamed. The same case and selection give the same identifiers."""
    graph = _Graph(manifest)
    file.write(b'{"@context":%s,"@graph":[\n' % _encode(_CONTEXT))
    count = 0
    for count, record in enumerate(records, 1):
        for node in graph.nodes(record, count):
            file.write(_encode(node) + b",\n")
    file.write(_encode(graph.tool()) + b",\n" + _encode(graph.action(has_results=count > 0)))
    if count:
        # The list of files is as long as the case, so it too is written in pieces.
        provenance = graph.node("case-investigation:ProvenanceRecord", "provenance")
        file.write(b',\n%s,"uco-core:object":[' % _encode(provenance)[:-1])
        file.writelines(
            b'%s{"@id":"%s"}' % (b",\n" if number > 1 else b"", graph.id("file", number).encode())
            for number in range(1, count + 1)
        )
        file.write(b"]}")
    file.write(b"\n]}\n")


class _Graph:
    def __init__(self, manifest: dict[str, Any]) -> None:
        self._manifest = manifest
        self._runs = manifest.get("runs") or [{}]
        self._stem = str(uuid.uuid5(uuid.NAMESPACE_URL, _encode(manifest).decode()))[:24]

    def id(self, role: str, number: int = 0) -> str:
        """UCO asks for a closing UUID. Ours is the case's, ending in a file's number."""
        return f"kb:{role}-{self._stem}{number:012x}"

    def node(self, kind: str, role: str, number: int = 0, facts: Node | None = None) -> Node:
        node = {"@id": self.id(role, number), "@type": kind}
        if facts:
            node.update({name: value for name, value in facts.items() if value is not None})
        return node

    def tool(self) -> Node:
        version = self._runs[-1].get("versions", {}).get("facesieve")
        facts = {"uco-core:name": "facesieve", "uco-tool:version": version}
        return self.node("uco-tool:Tool", "tool", facts=facts)

    def action(self, has_results: bool) -> Node:
        started, finished = self._runs[0].get("started"), self._runs[-1].get("finished")
        facts = {
            "uco-core:name": "face detection",
            "uco-action:instrument": {"@id": self.id("tool")},
            "uco-action:startTime": _time(started),
            "uco-action:endTime": _time(finished),
            "uco-action:result": {"@id": self.id("provenance")} if has_results else None,
            "facesieve:manifest": _encode(self._manifest).decode(),
        }
        return self.node("case-investigation:InvestigativeAction", "scan", facts=facts)

    def nodes(self, record: Record, number: int) -> list[Node]:
        facts = {
            "uco-core:hasFacet": self._facets(record, number),
            "facesieve:status": record.status,
            "facesieve:error": record.error,
            "facesieve:format": record.format,
            "facesieve:deleted": record.deleted,
            "facesieve:carved": record.carved,
            "facesieve:superseded": record.superseded,
            "facesieve:locator": record.locator,
            "facesieve:pathBase64": record.path_base64,
            "facesieve:faceCount": len(record.faces),
        }
        faces = (self._face(face, place, number) for place, face in enumerate(record.faces))
        return [self.node("uco-observable:File", "file", number, facts), *faces]

    def _facets(self, record: Record, number: int) -> list[Node]:
        file = {
            "uco-observable:filePath": record.path,
            "uco-observable:fileName": record.path.rpartition("/")[2].rpartition("\\")[2],
            "uco-observable:sizeInBytes": record.size,
            "uco-observable:modifiedTime": _time(record.modified),
            "uco-observable:observableCreatedTime": _time(record.created),
        }
        facets = [self.node("uco-observable:FileFacet", "name", number, file)]
        if record.sha256:
            digests = ("MD5", record.md5), ("SHA1", record.sha1), ("SHA256", record.sha256)
            hashes = [
                {
                    "@id": self.id(method, number),
                    "@type": "uco-types:Hash",
                    "uco-types:hashMethod": method,
                    "uco-types:hashValue": {"@type": "xsd:hexBinary", "@value": digest},
                }
                for method, digest in digests
                if digest
            ]
            content = {"uco-observable:hash": hashes}
            facets.append(self.node("uco-observable:ContentDataFacet", "content", number, content))
        if record.width:
            size = {
                "uco-observable:pictureWidth": record.width,
                "uco-observable:pictureHeight": record.height,
            }
            facets.append(self.node("uco-observable:RasterPictureFacet", "picture", number, size))
        return facets

    def _face(self, face: Face, place: int, number: int) -> Node:
        x1, y1, x2, y2 = face.box
        facts = {
            "uco-core:object": {"@id": self.id("file", number)},
            "uco-core:statement": f"A face was detected, with score {face.score}.",
            "facesieve:x1": x1,
            "facesieve:y1": y1,
            "facesieve:x2": x2,
            "facesieve:y2": y2,
            "facesieve:score": face.score,
            "facesieve:match": face.match,
            "facesieve:reference": face.reference or None,
            "facesieve:doubt": face.doubt or None,
            "facesieve:track": known_track(face),
            "facesieve:frame": face.frame,
            "facesieve:timeSeconds": face.time_s,
        }
        return self.node("uco-core:Annotation", f"face{place}", number, facts)


def _time(time: datetime | str | None) -> Node | None:
    return {"@type": "xsd:dateTime", "@value": time} if time else None
