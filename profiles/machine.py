"""What a machine has: the hardware that measurements are filed under, and its detectors."""

import hashlib
import platform

import msgspec

from facesieve.engine.cpu import cpu_name, usable_cores
from facesieve.engine.settings import BEST_DETECTOR, INCLUDED_DETECTOR
from facesieve.export import store
from facesieve.export.card import card_files, load_card


class Machine(msgspec.Struct, frozen=True):
    """Holds no host name or serial number, so identical machines share their profiles."""

    cpu: str
    cores: int  # that this process may use
    memory_gb: int
    system: str
    gpu: str | None = None  # only where the networks ran on it

    @property
    def fingerprint(self) -> str:
        facts = f"{self.cpu}|{self.cores}|{self.memory_gb}|{self.system}|{self.gpu}"
        return hashlib.sha256(facts.encode()).hexdigest()[:12]

    @property
    def device(self) -> str:
        return self.gpu or self.cpu

    def __str__(self) -> str:
        host = f"{self.cpu}, {self.cores} cores"
        return f"{self.gpu} with {host}" if self.gpu else host


def this_machine(device: str | None = None) -> Machine:
    """`device` is what a back end says that it runs on."""
    import psutil

    return Machine(
        cpu=cpu_name(),
        cores=usable_cores(),
        memory_gb=round(psutil.virtual_memory().total / 2**30),
        system=f"{platform.system()} {platform.machine()}",
        gpu=None if device in (None, cpu_name()) else device,
    )


def installed_detectors() -> list[str]:
    """The default one first."""
    cards = [load_card(name) for name in card_files()]
    names = [card.name for card in cards if card.task == "detect" and store.is_installed(card)]
    return sorted(names, key=lambda name: (name != BEST_DETECTOR, name != INCLUDED_DETECTOR, name))
