"""Putting the adapters into IPED and Autopsy."""

import json
import os
import sys
from pathlib import Path
from xml.parsers import expat

from facesieve.export.errors import ConfigError

CONFIG_FORMAT = 1
_ADAPTERS = Path(__file__).with_name("adapters")
_VARIABLES = ("FACESIEVE_MODELS", "FACESIEVE_HOME", "FACESIEVE_CACHE")
_TASK = "FacesieveTask.py"


def install_iped(root: Path, options: list[str], take_over: bool) -> list[Path]:
    """Gives the files written. `options` are the worker's."""
    tasks, listing = root / "scripts" / "tasks", root / "conf" / "TaskInstaller.xml"
    if not (tasks.is_dir() and listing.is_file()):
        raise ConfigError(f"{root} is not IPED's folder, with scripts/tasks and {listing.name}")
    # A profile's own list, as triage has, replaces the main one.
    lists = {
        path: path.read_bytes()
        for path in (listing, *sorted(root.glob(f"profiles/**/{listing.name}")))
    }
    changed = {path: _with_task(xml, path) for path, xml in lists.items()}
    written = _copy(_TASK, tasks, _config(options) | {"take_over": take_over})
    for path, before in lists.items():
        if changed[path] != before:
            backup = path.with_name(f"{path.name}.before-facesieve")
            backup.write_bytes(before)
            path.write_bytes(changed[path])
            written += [backup, path]
    return written


def install_autopsy(root: Path, options: list[str]) -> list[Path]:
    """`root` is Autopsy's python_modules folder, or the user folder that holds it."""
    modules = root if root.resolve().name.lower() == "python_modules" else root / "python_modules"
    if not modules.is_dir():
        raise ConfigError(
            f"{root} neither is nor holds a python_modules folder; "
            "Autopsy opens the right one with Tools > Python Plugins"
        )
    (modules / "facesieve").mkdir(exist_ok=True)
    return _copy("facesieve_ingest.py", modules / "facesieve", _config(options))


def _config(options: list[str]) -> dict[str, object]:
    named = {name: os.path.abspath(os.environ[name]) for name in _VARIABLES if os.getenv(name)}
    command = [sys.executable, "-P", "-m", "facesieve", "worker", *options]
    return {"format": CONFIG_FORMAT, "command": command, "environment": named}


def _copy(adapter: str, folder: Path, config: dict[str, object]) -> list[Path]:
    files = {name: (_ADAPTERS / name).read_bytes() for name in (adapter, "facesieve_client.py")}
    files["facesieve.json"] = json.dumps(config, indent=2).encode() + b"\n"
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in files]


def _with_task(xml: bytes, path: Path) -> bytes:
    """Ours follows ImageThumbTask, and so precedes the face tasks. All else stays as it is."""
    tasks = _tasks(xml, path)
    if any(name == _TASK for name, _ in tasks):
        return xml
    names = [name.rpartition(".")[2] for name, _ in tasks]
    if "ImageThumbTask" in names[:-1]:
        offset = tasks[names.index("ImageThumbTask") + 1][1]
    elif "IndexTask" in names:  # a profile that makes no thumbnails
        offset = tasks[names.index("IndexTask")][1]
    else:
        raise ConfigError(f"{path} lists neither ImageThumbTask, with more after it, nor IndexTask")
    encoding = {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}.get(xml[offset : offset + 2], "ascii")
    newline = "\r\n" if "\r\n".encode(encoding) in xml else "\n"
    line = f'<task script="{_TASK}"></task>{newline}    '
    return xml[:offset] + line.encode(encoding) + xml[offset:]


def _tasks(xml: bytes, path: Path) -> list[tuple[str, int]]:
    """Each task's class or script, and where its element begins."""
    tasks = []
    parser = expat.ParserCreate()

    def note(tag: str, attributes: dict[str, str]) -> None:
        if tag == "task":
            name = attributes.get("class") or attributes.get("script", "")
            tasks.append((name, parser.CurrentByteIndex))

    parser.StartElementHandler = note
    try:
        parser.Parse(xml, True)
    except expat.ExpatError as error:
        raise ConfigError(f"{path} is not valid XML: {error}") from error
    return tasks
