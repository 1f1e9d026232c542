"""The two ways a command stops."""


class Stop(Exception):
    """The work was refused or failed. The message says why, and what to do."""

    exit_code = 1


class BadInput(Stop):
    """The arguments, a configuration file or the clone cannot be used."""

    exit_code = 2
