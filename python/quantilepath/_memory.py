"""Refuses what cannot fit in memory, before the system ends the process for trying."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

# Below this many bytes, looking up the limits would slow a call noticeably.
SMALL_SIZE = 1 << 24
_PROCESS = Path("/proc/self")
_CGROUPS = Path("/sys/fs/cgroup")


class Limit(NamedTuple):
    name: str
    size: int
    used: int

    @property
    def free(self) -> int:
        return max(self.size - self.used, 0)

    def __str__(self) -> str:
        return f"{self.name} is {_printed(self.size)}, of which {_printed(self.free)} is free"


def fits_in_memory(size_in_bytes: float) -> bool:
    limit = tightest_limit() if size_in_bytes > SMALL_SIZE else None
    return limit is None or size_in_bytes <= limit.free


def check_fits_in_memory(size_in_bytes: float, what: str, advice: str) -> None:
    if not fits_in_memory(size_in_bytes):
        raise MemoryError(
            f"{what} needs {_printed(size_in_bytes)}, but {tightest_limit()}; {advice}"
        )


def out_of_memory(what: str, advice: str) -> MemoryError:
    """The error for work that found its size only as it went."""
    limit = tightest_limit()
    named = f": {limit.name} is {_printed(limit.size)}" if limit else ""
    return MemoryError(f"{what} ran out of memory{named}; {advice}")


class MemoryWatch:
    """Ends growing work just short of a limit. At a container's, the process would be killed."""

    has_refused = False
    _peak = 0

    def __init__(self, what: str, advice: str) -> None:
        self._what, self._advice = what, advice

    def check(self) -> None:
        if sys.platform != "linux":
            return
        import resource

        # This one system call is cheap, and the limits are read only after some growth.
        peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        self._peak = self._peak or peak
        if peak > self._peak + SMALL_SIZE:
            self._peak, limit = peak, tightest_limit()
            if limit and limit.free < 3 * SMALL_SIZE:
                self.has_refused = True
                raise out_of_memory(self._what, self._advice)


def tightest_limit() -> Limit | None:
    """Unix grants an allocation and kills the process later; Windows refuses it itself."""
    if sys.platform == "win32":
        return None
    import resource

    used = {name: 1024 * size for name, size in _numbers(_PROCESS / "status").items()}
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = [Limit("this machine's memory", machine, used.get("RssAnon:", 0)), *_cgroup_limits()]
    for name, counted in ("RLIMIT_AS", "VmSize:"), ("RLIMIT_DATA", "VmData:"):
        size = resource.getrlimit(getattr(resource, name))[0]
        if size != resource.RLIM_INFINITY:
            limits.append(Limit(f"the process's memory limit ({name})", size, used.get(counted, 0)))
    return min(limits, key=lambda limit: limit.free)


def _cgroup_limits() -> Iterator[Limit]:
    """Those of the process's control group and of each group above it, in versions 2 and 1."""
    for line in _text(_PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            root, file, held = _CGROUPS, "memory.max", ("anon", "shmem")
        elif "memory" in controllers.split(","):
            root, file = _CGROUPS / "memory", "memory.limit_in_bytes"
            held = "total_rss", "total_shmem"
        else:
            continue
        group = PurePosixPath(path.lstrip("/"))
        for folder in (root / part for part in (group, *group.parents)):
            if (size := _text(folder / file).strip()).isdigit():
                # Cached files do not count as used, because the system gives them up on demand.
                usage = _numbers(folder / "memory.stat")
                used = sum(usage.get(kind, 0) for kind in held)
                yield Limit("the container's memory limit (cgroup)", int(size), used)


def _text(file: Path) -> str:
    """Empty where the system has no such file."""
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""


def _numbers(file: Path) -> dict[str, int]:
    lines = map(str.split, _text(file).splitlines())
    return {words[0]: int(words[1]) for words in lines if words[1:] and words[1].isdecimal()}


def _printed(size_in_bytes: float) -> str:
    if size_in_bytes < 1e9:
        return f"{size_in_bytes / 1e6:,.0f} MB"
    return f"{size_in_bytes / 1e9:,.1f} GB"
