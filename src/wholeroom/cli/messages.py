"""Library errors name Python arguments. The command line shows them as its own options."""

import re

_ARGUMENT = re.compile(r"""`([a-z_]+)(?:=["']?([^`"']*)["']?)?`""")
# The options that are not simply their Python argument with dashes.
_IRREGULAR = {
    "world_from_camera": "--pose",
    "sensors": "--sensor",
    "room_types": "--room-type",
    "exports": "--export",
}


def as_options(message: object) -> str:
    """Rewrite `depth_unit="tum"` as --depth-unit tum, `track=True` as --track, `check=False` as --no-check.

    Any single word in backticks is taken for an argument, so messages put other names in quotes.
    """

    def option(found: re.Match[str]) -> str:
        name, value = found.groups()
        flag = _IRREGULAR.get(name, f"--{name.replace('_', '-')}")
        if value == "False":
            return f"--no-{flag[2:]}"
        return flag if value in (None, "True") else f"{flag} {value}"

    return _ARGUMENT.sub(option, str(message))
