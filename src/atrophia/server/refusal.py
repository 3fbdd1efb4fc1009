"""A request that is turned down."""


class Refusal(Exception):
    """Its message goes to the user as it is."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
