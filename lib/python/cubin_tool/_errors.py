"""The package's exceptions. The extension raises them too."""


class Error(Exception):
    """The base of them all."""

    def __init__(self, message: str, cuda_code: int = 0) -> None:
        super().__init__(message)
        self.cuda_code = cuda_code
        """The CUresult, or 0 if the error did not come from CUDA."""


class InvalidError(Error):
    """The input is wrong, on any machine."""


class ArgumentError(InvalidError, TypeError):
    """An argument of a launch does not suit the kernel. Nothing was launched."""


class UnsupportedError(Error):
    """The input may be right, but this machine cannot do it."""


class FaultError(Error):
    """A kernel went wrong while it ran."""


class SpecWarning(UserWarning):
    """Under pytest, a warning of the tool about a case."""
