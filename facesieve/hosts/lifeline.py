"""Ending when the host does, even in the middle of a long video."""

import os
import stat
import sys
import threading


def end_with_host(replies: int) -> None:
    """Our own workers notice that this process has gone, and end too."""
    if stat.S_ISREG(os.fstat(replies).st_mode):
        return  # a batch job: its replies are of use whoever started it
    parent = os.getppid()

    def watch() -> None:
        _wait_for_host(parent, replies)
        os._exit(1)

    threading.Thread(target=watch, name="facesieve", daemon=True).start()


if sys.platform == "win32":

    def _wait_for_host(parent: int, replies: int) -> None:
        """The host is the nearest ancestor that is not one of our environment's launchers."""
        import psutil

        scripts = os.path.normcase(os.path.dirname(sys.executable))
        try:
            for process in psutil.Process().parents():
                if os.path.normcase(os.path.dirname(process.exe())) != scripts:
                    process.wait()
                    return
        except (psutil.AccessDenied, OSError):
            pass
        except psutil.NoSuchProcess:
            return
        threading.Event().wait()  # the end of the requests is then the only sign

else:

    def _wait_for_host(parent: int, replies: int) -> None:
        """Until the parent dies, or nothing is left that could read a reply."""
        import select

        poller = select.poll()
        poller.register(replies, 0)  # errors and hang-ups are always reported
        while os.getppid() == parent:
            if any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll(500)):
                return
