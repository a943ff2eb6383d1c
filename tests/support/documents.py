"""Mail, documents and databases for tests, and a way to see all that one holds."""

import io
import random
import sqlite3
import struct
import zlib
from contextlib import closing
from email.message import EmailMessage
from itertools import count

import numpy as np
from PIL import Image

from facesieve.engine.container import HEAD_BYTES, TAIL_BYTES, identify, open_container
from facesieve.engine.containers.documents.pst.scrambling import _R, unscrambled
from facesieve.engine.errors import EvidenceError


def photo(seed, side=100, format="JPEG"):
    """Noise, so that it spans pages and no two are alike."""
    pixels = np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)
    Image.fromarray(pixels).save(buffer := io.BytesIO(), format, quality=90)
    return buffer.getvalue()


def kind_of(content):
    return identify(content[:HEAD_BYTES], content[-TAIL_BYTES:])


def opened(content):
    return open_container(kind_of(content), io.BytesIO(content), None)


def unpacked(content):
    """Each member with its bytes, which a container that has listed nothing gives by its key."""
    members = list(opened(content).members())
    assert len({member.key for member in members}) == len(members)
    found = [(member, opened(content).open(member.key).read()) for member in members]
    assert all(member.size in (None, len(data)) for member, data in found)
    return found


def files(content):
    return {member.name: data for member, data in unpacked(content)}


def survivors(content):
    """The bytes of the members that can be read, and the errors. Any other exception is a fault."""
    found, errors = [], []
    try:
        container = opened(content)
        for member in container.members():
            try:
                found.append(container.open(member.key).read())
            except (EvidenceError, zlib.error) as error:
                errors.append(error)
    except EvidenceError as error:
        errors.append(error)
    return found, errors


def mutated(content, seed):
    chance, data = random.Random(seed), bytearray(content)
    reach = chance.choice([600, 5000, len(data), len(data)])
    for _ in range(chance.choice([1, 4, 30])):
        at = chance.randrange(min(reach, len(data)))
        at = chance.choice([at, at // 512 * 512 + at % 16, len(data) - 1 - at])
        source = chance.randrange(len(data))
        new = chance.choice(
            [b"\0" * 4, b"\xff" * 4, chance.randbytes(1), data[source : source + 4]]
        )
        data[at : at + len(new)] = new
    return bytes(data[: chance.choice([None, None, None, chance.randrange(len(data))])])


def database(values, *statements, setup=()):
    """A table `t` with one row for each value."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        for statement in (*setup, "pragma secure_delete=off", "create table t(note, value)"):
            connection.execute(statement)
        connection.executemany("insert into t values('a note', ?)", [(one,) for one in values])
        for statement in statements:
            connection.execute(statement)
        return connection.serialize()


def message(attachments, text="words"):
    mail = EmailMessage()
    mail["Subject"], mail["From"] = "A long subject, " * 9, "a@example.org"
    mail.set_content(text)
    for name, content in attachments.items():
        mail.add_attachment(content, "application", "octet-stream", filename=name)
    if attachments:
        mail.set_boundary(f"boundary{zlib.crc32(repr(attachments).encode())}")
    return mail


def mbox(messages):
    return b"".join(b"From a@b Mon Jan  5 10:00:00 2026\n%b\n" % bytes(one) for one in messages)


def dbx(messages):
    """The blocks of the messages take turns."""
    data = bytearray(bytes.fromhex("cfad12fec5fd746f").ljust(512, b"\0"))
    for at in range(0, max(map(len, messages)), 512):
        for content in messages:
            piece, more = content[at : at + 512], len(content) > at + 512
            following = len(data) + 528 * len(messages) if more else 0
            header = struct.pack("<4I", len(data), 512, len(piece), following)
            data += (header + piece if piece else b"").ljust(528, b"\0")
    return bytes(data)


def tnef(attachments):
    def attribute(level, number, data):
        return (
            struct.pack("<BII", level, number, len(data))
            + data
            + struct.pack("<H", sum(data) & 0xFFFF)
        )

    data = b"\x78\x9f\x3e\x22\1\0" + attribute(1, 0x89006, b"\0\0\1\0")
    for name, content in attachments.items():
        data += attribute(2, 0x69002, b"\1" + bytes(13))
        data += attribute(2, 0x18010, name.encode() + b"\0") + attribute(2, 0x6800F, content)
    return data


def compound(tree, spare=b""):
    """A compound file of streams and storages, by name. `spare` lies in sectors that are free."""
    end, entries = 0xFFFFFFFE, []
    large, small, tables = bytearray(), bytearray(), ([], [])

    def store(data, is_small=False):
        space, table, size = (small, tables[1], 64) if is_small else (large, tables[0], 512)
        first, sectors = len(table), -(-len(data) // size)
        space += data.ljust(sectors * size, b"\0")
        table += [*range(first + 1, first + sectors), end][:sectors]
        return first if data else end

    def add(name, content):
        entries.append(entry := [name, 1, -1, -1, 0, 0])
        number = len(entries) - 1
        if isinstance(content, dict):
            for child in sorted(content, key=lambda name: (len(name), name.upper()), reverse=True):
                entries[added := add(child, content[child])][2] = entry[3]
                entry[3] = added
        else:
            entry[1], entry[4], entry[5] = 2, store(content, len(content) < 4096), len(content)
        return number

    def numbers(values):
        return struct.pack(f"<{len(values)}I", *values) + b"\xff" * (-4 * len(values) % 512)

    add("Root Entry", tree)
    before = len(tables[0])
    store(spare)
    tables[0][before:] = [0xFFFFFFFF] * (len(tables[0]) - before)
    entries[0][1], entries[0][4], entries[0][5] = 5, store(bytes(small)), len(small)
    mini_table = store(numbers(tables[1]))
    layout = struct.Struct("<64sHBBiii36xIQ")
    directory = store(
        b"".join(
            layout.pack(name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, -1, *rest)
            for name, kind, *rest in entries
        )
    )
    own = range(len(tables[0]), len(tables[0]) + len(tables[0]) // 127 + 1)
    header = struct.pack(
        "<8s16x5H10x2I4x5I",
        *(bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6, len(own), directory, 4096),
        *(mini_table, -(-len(tables[1]) // 128), end, 0),
    )
    return (header + numbers(own))[:512] + large + numbers(tables[0] + [0xFFFFFFFD] * len(own))


def msg_tree(attachments):
    """A dictionary among the attachments is an attached message."""
    tree = {"__properties_version1.0": bytes(32)}
    for number, (name, content) in enumerate(attachments.items()):
        data = {"__substg1.0_37010102": content}
        if isinstance(content, dict):
            data = {"__substg1.0_3701000D": msg_tree(content)}
        data["__substg1.0_3707001F"] = name.encode("utf-16-le")
        tree[f"__attach_version1.0_#{number:08X}"] = data
    return tree


class Pst:
    """Writes the nodes and blocks of a mailbox, without the tables that Outlook would need."""

    def __init__(self, is_ansi=False, cipher=1):
        self.is_ansi, self.cipher, self.word = is_ansi, cipher, "I" if is_ansi else "Q"
        self.data, self.blocks, self.nodes = bytearray(0x4800), [], []
        self.numbers = count(4, 4)
        self.nodes += [
            (number, *self.item({0x3001001E: b"Top"}), number & 0x100 and number)
            for number in (0x21, 0x122)
        ]

    def add(self, attachments, body=b"words", deleted=False):
        before, inner = len(self.blocks), {}
        for number, (name, content) in enumerate(attachments.items(), 1):
            inner[number << 5 | 5] = self.item({0x3707001E: name.encode(), 0x37010102: content})
        node = self.item({0x1A001E: b"IPM.Note", 0x10130102: body}, inner)
        if deleted:
            del self.blocks[before:]
        else:
            self.nodes.append((0x200004 + 32 * len(self.nodes), *node, 0x122))
        return self

    def item(self, values, subnodes=()):
        subnodes, items, records = dict(subnodes), [], b""
        for tag, value in sorted(values.items()):
            if len(value) > 1000:
                subnodes[place := (len(subnodes) + 1) << 5 | 31] = self.tree(value), 0
            else:
                items.append(value)
                place = (len(items) + 2) << 5
            records += struct.pack("<HHI", *divmod(tag, 1 << 16), place)
        items = [struct.pack("<4BI", 0xB5, 2, 6, 0, 64), records, *items]
        ends = np.cumsum([12, *map(len, items)]).tolist()
        heap = struct.pack("<H2sI4x", ends[-1], b"\xec\xbc", 32) + b"".join(items)
        heap += struct.pack(f"<HH{len(ends)}H", len(items), 0, *ends)
        rows = b"".join(self.words(number, *subnodes[number]) for number in sorted(subnodes))
        header = struct.pack("<BBH", 2, 0, len(subnodes)) + bytes(0 if self.is_ansi else 4)
        return self.block(heap), self.block(header + rows, 2) if subnodes else 0

    def tree(self, value):
        leaves = [self.block(value[at : at + 8176]) for at in range(0, len(value), 8176)]
        return self.block(
            struct.pack("<BBHI", 1, 1, len(leaves), len(value)) + self.words(*leaves), 2
        )

    def block(self, data, flag=0):
        number = next(self.numbers) | flag
        if not flag:
            data = (
                data.translate(_R) if self.cipher == 1 else unscrambled(data, self.cipher, number)
            )
        trailer = struct.pack("<H", len(data)) + self.trailer(data, number)
        self.blocks.append((number, len(self.data), len(data)))
        self.data += data + bytes(-(len(data) + len(trailer)) % 64) + trailer
        return number

    def trailer(self, data, number):
        signature = len(self.data) ^ number
        rest = [struct.pack("<I", zlib.crc32(data, 2**32 - 1) ^ 2**32 - 1), self.words(number)]
        rest = b"".join(rest[:: -1 if self.is_ansi else 1])
        return struct.pack("<H", (signature >> 16 ^ signature) & 0xFFFF) + rest

    def words(self, *numbers):
        return struct.pack(f"<{len(numbers)}{self.word}", *numbers)

    def index(self, rows, kind, level=0):
        self.data += bytes(-len(self.data) % 512)
        room, above = 496 if self.is_ansi else 488, []
        most = room // len(rows[0])
        for at in range(0, len(rows), most):
            some, number = rows[at : at + most], next(self.numbers)
            page = b"".join(some).ljust(room, b"\0") + bytes([len(some), most, len(rows[0]), level])
            page += bytes(0 if self.is_ansi else 4)
            above.append(some[0][: len(self.words(0))] + self.words(number, len(self.data)))
            self.data += page + bytes([kind, kind]) + self.trailer(page, number)
        return (
            self.index(above, kind, level + 1) if len(above) > 1 else above[0][len(self.words(0)) :]
        )

    def __bytes__(self):
        padding = bytes(0 if self.is_ansi else 4)
        blocks = [
            self.words(*row[:2]) + struct.pack("<HH", row[2], 2) + padding for row in self.blocks
        ]
        roots = self.index([self.words(*row) for row in self.nodes], 0x81) + self.index(
            blocks, 0x80
        )
        root, cipher = (168, 460) if self.is_ansi else (184, 512)
        self.data[:14] = b"!BDN\0\0\0\0SM" + struct.pack("<HH", 14 if self.is_ansi else 23, 19)
        self.data[root : root + 2 * len(roots)] = self.words(len(self.data), 0, 0, 0) + roots
        self.data[cipher : cipher + 2] = 0x80, self.cipher
        self.data[4:8] = struct.pack("<I", zlib.crc32(self.data[8:479], 2**32 - 1) ^ 2**32 - 1)
        if not self.is_ansi:
            self.data[524:528] = struct.pack(
                "<I", zlib.crc32(self.data[8:524], 2**32 - 1) ^ 2**32 - 1
            )
        return bytes(self.data)
