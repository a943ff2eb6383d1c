"""`facesieve profile`, as a script: python bench/run_profile.py --target xeon-e5"""

import runpy
import sys

if __name__ == "__main__":
    # This folder's modules must not hide packages of the same name.
    sys.path = [entry for entry in sys.path if entry != sys.path[0] or sys.flags.safe_path]
    sys.argv.insert(1, "profile")
    runpy.run_module("facesieve", run_name="__main__")
