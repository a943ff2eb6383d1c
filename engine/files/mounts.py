"""Whether a path is on one of this machine's own disks."""

import os

# Anything else, such as NFS, SMB, a FUSE mount or a virtual machine's shared folder, may be remote.
_LOCAL = {
    *("apfs", "btrfs", "exfat", "ext2", "ext3", "ext4", "f2fs", "fat", "fat32", "fuseblk", "hfs"),
    *("ntfs", "ntfs3", "overlay", "refs", "tmpfs", "vfat", "xfs", "zfs"),
}


def is_local(real_path: str) -> bool:
    """False where that is not certain."""
    import psutil

    path = os.path.normcase(real_path)
    around = [
        mount
        for mount in psutil.disk_partitions(all=True)
        if path.startswith(os.path.normcase(os.path.join(mount.mountpoint, "")))
    ]
    if not around:  # a UNC path
        return False
    mount = max(reversed(around), key=lambda mount: len(mount.mountpoint))  # the latest on top
    return mount.fstype.lower() in _LOCAL and not {"remote", "cdrom"} & {*mount.opts.split(",")}
