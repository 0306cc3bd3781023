"""What users tell the monitor about a unit."""

from dataclasses import dataclass, field

from boilerfault.errors import InputError, nearest
from boilerfault.monitor.tuning import DAY

METHODS = ("default", "pca", "aakr")
MOST_TAGS = 2000


@dataclass(frozen=True)
class Settings:
    """`step` and `window` are in nanoseconds. `inputs` and `modes` are inferred where they are None."""

    tags: tuple[str, ...]
    step: int
    method: str = "default"
    load_tags: tuple[str, ...] = ()
    inputs: tuple[str, ...] | None = None
    modes: tuple[str, ...] | None = None
    descriptions: dict[str, str] = field(default_factory=dict)
    episodes_per_month: float = 2
    window: int = 365 * DAY

    def __post_init__(self) -> None:
        if len(self.tags) > MOST_TAGS:
            raise InputError(
                f"A monitor takes at most {MOST_TAGS:,} tags, and this unit has {len(self.tags):,}. "
                "Leave some out, or split it into units such as boiler and turbine."
            )
        if self.method not in METHODS:
            hint = nearest(self.method, METHODS)
            raise InputError(f"Unknown method {self.method!r}; use {', '.join(METHODS)}.{hint}")
        if not 0 < self.episodes_per_month <= 1000:
            raise InputError(
                f"episodes_per_month must be above 0 and at most 1000, got {self.episodes_per_month}."
            )
        for kind, names in (("load tag", self.load_tags), ("input", self.inputs), ("mode", self.modes)):
            for name in names or ():
                if name not in self.tags:
                    hint = nearest(name, map(str, self.tags))
                    raise InputError(f"The {kind} {name!r} is not in the data.{hint}")
