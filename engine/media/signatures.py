HEAD_BYTES = 1024


def sniff(head: bytes) -> str | None:
    return {b"\xff\xd8\xff": "jpeg", b"\x89PN": "png"}.get(head[:3])
