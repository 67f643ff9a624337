"""The errors that a user can mend."""


class InputError(ValueError):
    """Bad input or set-up. The message names the cause and the fix; commands exit with status 2."""
