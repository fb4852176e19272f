"""Works the disk of faulty_disk.cc, which describes the folder that the two share."""

import ctypes
import enum
import mmap
import os
import shutil
from pathlib import Path

from harness import MANX

FOLDER = "0"


class Fault(enum.IntEnum):
    ONCE = 1  # One call fails.
    BROKEN = 2  # Every call fails, until heal().
    FULL = 3  # Every call that needs room fails, until heal().
    CRASH = 4  # The process is killed in place of a call.


class Control(ctypes.Structure):
    _fields_ = (
        ("fault", ctypes.c_int),
        ("calls_left", ctypes.c_int),
        ("struck", ctypes.c_char * 504),
        ("aim", ctypes.c_char * 128),
    )


class FaultyDisk:
    def __init__(self, folder: Path):
        self.folder = folder.resolve()
        self.data = self.folder / "data"
        for name in ("data", "pins", "synced", "folders"):
            (folder / name).mkdir(parents=True)
        (folder / "control").write_bytes(bytes(Control()))
        with (folder / "control").open("r+b") as file:
            self._control = Control.from_buffer(mmap.mmap(file.fileno(), 0))
        self.env = {"LD_PRELOAD": str(MANX.with_name("libfaulty_disk.so")), "MANX_FAULTY_DISK": str(self.folder)}

    def arm(self, fault: Fault, call: int, aim: str = ""):
        """The fault comes at the `call`th call from now, of those whose words (as in `struck`) start with `aim`."""
        self._control.aim = aim.encode()
        self._control.calls_left = call
        self._control.fault = fault

    @property
    def struck(self) -> str | None:
        """The call that met the latest fault, if one has."""
        return self._control.struck.decode() if self._control.calls_left == 0 else None

    def heal(self):
        self._control.fault = 0

    def cut_power(self, chance, holes=False):
        """With no server running. Leaves what was synced, and a random part of the rest.

        With `holes`, every file keeps its length and has a hole in what it had not synced.
        """
        self._settle_folder(self.data, chance, holes)

    def _settle_folder(self, folder, chance, holes):
        listing = self.folder / "folders" / str(folder.relative_to(self.folder)).replace("/", "%")
        lines = listing.read_text().splitlines() if listing.exists() else []
        synced = {name: inode for inode, name in (line.split(" ", 1) for line in lines)}
        present = {each.name: FOLDER if each.is_dir() else str(each.inode()) for each in os.scandir(folder)}
        kept = synced
        if present != synced and chance.random() < 0.25:
            kept = present
            listing.write_text("".join(f"{inode} {name}\n" for name, inode in kept.items()))
        for name, inode in present.items():
            if kept.get(name) != inode:
                (shutil.rmtree if inode == FOLDER else os.unlink)(folder / name)
        for name, inode in sorted(kept.items()):
            path, pin = folder / name, self.folder / "pins" / inode
            if inode == FOLDER:
                path.mkdir(exist_ok=True)
                self._settle_folder(path, chance, holes)
                continue
            if not path.exists():
                os.link(pin, path)
            elif not pin.exists():
                os.link(path, pin)
            self._settle_file(path, self.folder / "synced" / inode, chance, holes)

    @staticmethod
    def _settle_file(file, copy, chance, holes):
        written, synced = file.read_bytes(), copy.read_bytes() if copy.exists() else b""
        if written == synced:
            return
        tail = bytearray(written[len(synced) :] if written.startswith(synced) else b"")
        if not holes:
            del tail[chance.choice([0, len(tail), chance.randint(0, len(tail))]) :]
        if tail and (holes or chance.random() < 0.3):
            hole = len(tail) // 2 if holes else chance.randrange(len(tail))
            tail[hole : hole + 16] = bytes(len(tail[hole : hole + 16]))
        for each in (file, copy):
            each.write_bytes(synced + tail)
