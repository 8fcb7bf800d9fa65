"""Errors that end a command with a short message instead of a traceback."""


class UsageError(ValueError):
    """A wrong path, option or file. The message gives the cause and the remedy."""


class JobFailed(RuntimeError):
    """A job could not finish, through no mistake in the command."""


class StorageFault(JobFailed):
    """A disk or a server kept failing. It says nothing of the document that was being read.

    Not an OSError, which parsers would catch and report as damage.
    """
