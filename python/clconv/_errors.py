"""An exception for each status of the C library, with its message."""


class Error(Exception):
    """Any failure of the compiler or the runtime."""


class InputError(Error, ValueError):
    """A source, an option or an array is wrong."""


class UnsupportedError(Error):
    """A source is valid, but unsupported or over a limit."""


class DeviceError(Error):
    """The device or its driver failed."""


def error_for(status: int, message: str) -> Exception:
    """The commands exit with the same numbers."""
    kinds: dict[int, type[Exception]] = {2: InputError, 3: UnsupportedError, 4: DeviceError, 5: MemoryError}
    return kinds.get(status, Error)(message)
