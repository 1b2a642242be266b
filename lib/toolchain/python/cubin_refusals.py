"""The errors that a script reports to the tool. install_scripts puts this file beside every main.py."""


class Refusal(Exception):
    kind: str

    def as_answer(self) -> dict[str, dict[str, str]]:
        """What throw_if_refusal reads."""
        return {"error": {"kind": self.kind, "message": str(self)}}


class Invalid(Refusal):
    """A mistake in the user's code or in the spec."""

    kind = "invalid"


class Unsupported(Refusal):
    """Something that this machine lacks."""

    kind = "unsupported"
