"""Reads the plain Turtle in which AFF4 describes its objects."""

import re
from collections import defaultdict

Facts = dict[str, dict[str, list[str]]]  # by subject, then by the last word of the predicate

_TOKEN = re.compile(
    r'#.*|(<[^<>\s]*>|"""(?s:.*?)"""|"(?:[^"\\\n]|\\.)*"|[;,.]|[^\s;,<>"^]*[^\s;,.<>"^])'
    r"(?:\^\^(?:<[^<>\s]*>|[\w:]+))?"
)


def parse(text: str) -> Facts:
    facts: Facts = defaultdict(lambda: defaultdict(list))
    prefixes: dict[str, str] = {}
    terms: list[str] = []
    for token in filter(None, _TOKEN.findall(text)):
        if token not in (".", ";", ","):
            terms.append(token)
            continue
        if len(terms) == 3 and terms[0] == "@prefix":
            prefixes[terms[1]] = terms[2][1:-1]
        elif len(terms) == 3:
            subject, predicate, value = (_expanded(term, prefixes) for term in terms)
            facts[subject]["type" if predicate == "a" else last_word(predicate)].append(value)
        del terms[".;,".index(token) :]
    return facts


def last_word(address: str) -> str:
    return address.rpartition("#")[2]


def _expanded(term: str, prefixes: dict[str, str]) -> str:
    if term[0] in '<"':
        return term[1:-1]
    prefix, colon, rest = term.partition(":")
    return prefixes[prefix + colon] + rest if prefix + colon in prefixes else term
