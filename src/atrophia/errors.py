"""The failures that users are told about in one sentence, without a traceback."""


class InputError(ValueError):
    """The command cannot go on with what it was given."""


class ScanError(InputError):
    """One scan cannot be processed. The others in its study can."""
