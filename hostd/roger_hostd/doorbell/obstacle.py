"""The error that keeps a doorbell from ringing."""


class Obstacle(Exception):
    """Why nothing may be typed. One that is `lasting` ends only with a new registration."""

    def __init__(self, reason: str, *, lasting: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.lasting = reason, lasting
