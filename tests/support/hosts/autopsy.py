"""Loads the module as Autopsy's JythonModuleLoader does, and ingests a folder on two threads.

Its folders are named by MODULE, EVIDENCE and TEMPORARY. The stand-ins print what is posted.
"""

import importlib
import sys

from java.io import File
from java.lang import System
from org.sleuthkit.autopsy.ingest import Ingest

assert sys.platform.startswith("java")
assert sys.version_info[:2] == (2, 7)
folder, evidence, temporary = (System.getenv(name) for name in ("MODULE", "EVIDENCE", "TEMPORARY"))
with open(File(folder, "facesieve_ingest.py").getPath()) as source:
    [line] = [
        each for each in source if each.startswith("class ") and "IngestModuleFactory" in each
    ]
sys.path.append(folder)
module = importlib.import_module("facesieve_ingest")
reload(module)  # noqa: F821
factory = getattr(module, line[6 : line.index("(")])()
sys.path.remove(folder)
Ingest.run(factory, evidence, temporary)
