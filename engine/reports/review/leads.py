"""A case's searches and groups, arranged by the face that they speak of."""

import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

import msgspec

from facesieve.engine.case import Case
from facesieve.engine.case.leads import Comparison, Sighting
from facesieve.engine.recognition.appearances import Appearance
from facesieve.engine.recognition.quality import doubt_of
from facesieve.engine.record import Face, Record
from facesieve.export.card import Decision, load_card
from facesieve.export.decisions import find_decision
from facesieve.export.errors import ConfigError
from facesieve.export.terminal import printable


class Match(msgspec.Struct, array_like=True, gc=False):
    search: int  # its place in `Leads.searches`
    match: float
    reference: str | None  # None where the scan did not record which photo matched
    doubt: str | None


class Lead(msgspec.Struct):
    """All that is said of one face."""

    start_s: float | None
    end_s: float | None
    group: int | None = None
    matches: list[Match] = []


class Leads:
    """A case that was opened for one person shows only that person's searches."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._by_row: dict[int, dict[int, Lead]] = defaultdict(dict)
        self.searches: list[dict[str, Any]] = []
        for search in case.searches():
            if case.person in (None, search.person):
                for hit in case.hits(search):
                    match = Match(
                        len(self.searches), hit.match, printable(hit.reference), hit.doubt
                    )
                    self._lead(hit).matches.append(match)
                references = [(printable(each.name), each.sha256) for each in search.references]
                who = {"person": printable(search.person), "references": references}
                limits = {"falseMatchRate": search.false_match_rate, "floor": search.floor}
                self.searches.append(self._describe(search) | who | limits)
        grouping = case.grouping()
        self.grouping = grouping and self._describe(grouping)
        for group in case.groups():
            for member in group.members:
                self._lead(member).group = group.number
        manifest = case.manifest()
        photos = () if case.person else manifest["settings"].get("match", ())
        self._scans_photos = [printable(re.split(r"[/\\]", photo)[-1]) for photo in photos]
        self._scans_decision = _decision(manifest) if photos else None
        if photos:
            self.searches.append(_describe_scan(manifest, self._scans_photos, self._scans_decision))

    def of(self, row: int, record: Record, appearances: list[Appearance]) -> dict[int, Lead]:
        """By face number. Each record is asked for once."""
        leads = self._by_row.pop(row, {})
        if self._scans_photos:
            faces = self._as_scanned(row) if len(self.searches) > 1 else record.faces
            only = self._scans_photos[0] if len(self._scans_photos) == 1 else None
            for each in appearances:
                scored = [(m, n) for n in each.faces if (m := faces[n].match) is not None]
                for match, number in [max(scored)] if scored else ():
                    face = faces[number]
                    name = printable(face.reference) if face.reference else only
                    lead = leads.setdefault(number, Lead(each.start_s, each.end_s))
                    doubt = face.doubt or None
                    if face.landmarks and not face.reference:  # release 0.2.1 noted neither
                        doubt = doubt_of(face, self._scans_decision)
                    lead.matches.append(Match(len(self.searches) - 1, match, name, doubt))
        return leads

    def _as_scanned(self, row: int) -> list[Face]:
        """A case's records show each face's best match, which may be a later search's."""
        [(line,)] = self._case.rows("records", "SELECT record FROM records WHERE id = ?", [row])
        return msgspec.json.decode(line, type=Record).faces

    def _lead(self, sighting: Sighting) -> Lead:
        leads = self._by_row[sighting.record]
        return leads.setdefault(sighting.face, Lead(sighting.start_s, sighting.end_s))

    def _describe(self, comparison: Comparison) -> dict[str, Any]:
        return {
            "created": comparison.created,
            "embedder": printable(comparison.embedder),
            "threshold": comparison.threshold,
            "unread": len(comparison.unread),
            "stale": comparison.last_record < self._case.last_record(),
        }


def _decision(manifest: dict[str, Any]) -> Decision | None:
    """A scan records no threshold, so this is the one that its embedder has today."""
    sha256 = (manifest.get("matching") or {}).get("embedder_sha256", "")
    with suppress(ConfigError):  # the card is not on this machine
        card = load_card(str(manifest["settings"].get("embedder")), "embed")
        if any(weights.sha256 == sha256 for weights in card.weights):
            return find_decision(card, sha256)
    return None


def _describe_scan(
    manifest: dict[str, Any], photos: list[str], decision: Decision | None
) -> dict[str, Any]:
    hashes = (manifest.get("matching") or {}).get("match_sha256", ())
    only = hashes[0].partition("#")[0] if len(hashes) == len(photos) == 1 else None
    return {
        "person": None,
        "references": [(name, only) for name in photos],
        "created": manifest["runs"][0]["started"],
        "embedder": printable(str(manifest["settings"].get("embedder"))),
        "threshold": decision and decision.threshold,
        "falseMatchRate": decision and decision.false_match_rate,
    }
