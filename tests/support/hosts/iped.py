"""Loads the task as IPED's PythonTask does, and gives it stand-in items from several threads.

Usage: python3.9 iped.py TASKS_FOLDER ITEMS_JSON. Prints each item's attributes.
"""

import importlib
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace


class Item:
    def __init__(self, path, type, view=None):
        self._path, self._type, self._view = path, type, view
        self.attributes = {}

    def isDir(self):
        return os.path.isdir(self._path)

    def getMediaType(self):
        return self._type and SimpleNamespace(toString=lambda: self._type)

    def getTempFile(self):
        if not os.path.exists(self._path):
            raise RuntimeError("java.io.IOException: bad sector")
        return SimpleNamespace(getAbsolutePath=lambda: self._path)

    def getViewFile(self):
        return self._view

    def hasPreview(self):
        return False

    def setExtraAttribute(self, name, value):
        _check_convertible(value)
        self.attributes[name] = value


def _check_convertible(value):
    assert type(value) in (int, float, str, list), f"Java cannot store {value!r}"
    for part in value if isinstance(value, list) else []:
        _check_convertible(part)


def main(folder, items_json):
    assert sys.version_info[:2] == (3, 9)
    os.environ["PYTHONHOME"] = sys.base_prefix  # as for an embedded interpreter
    sys.path.append(folder)
    module = importlib.import_module("FacesieveTask")
    logged = []
    module.logger = SimpleNamespace(info=logged.append)

    def load(_):
        task = module.FacesieveTask()
        task.init(None)
        assert task.isEnabled() is True
        return task

    assert module.FacesieveTask().getConfigurables() == []
    # Each of IPED's workers makes a task when it is set up, and another on its own thread.
    # Only one of the two is finished.
    for number in range(3):
        load(number)
    with ThreadPoolExecutor(3) as threads:
        tasks = list(threads.map(load, range(3)))
    items = [Item(**fields) for fields in json.loads(items_json)]
    with ThreadPoolExecutor(len(tasks)) as threads:
        list(threads.map(lambda n: tasks[n % 3].process(items[n]), range(len(items))))

    process = module._CLIENT._worker._process
    process.kill()
    time.sleep(0.01)
    again = Item(**json.loads(items_json)[0])
    tasks[0].process(again)
    assert again.attributes == items[0].attributes, "a dead worker was not replaced"

    process = module._CLIENT._worker._process
    assert process.poll() is None
    for task in tasks:
        task.finish()
    assert process.poll() == 0, "the worker outlives the job"
    print(json.dumps({"log": logged, "items": [item.attributes for item in items]}))


main(*sys.argv[1:])
