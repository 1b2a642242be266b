"""Arrays that claim to be on a GPU, by each of DLPack's three routes, and a handle on the stand-in driver."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from types import SimpleNamespace

CPU, CUDA, PINNED, ROCM = 1, 2, 3, 10
F32, F16, I32 = (2, 32), (2, 16), (0, 32)

new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


Tensor = structure(
    data=c_void_p,
    place=c_int32,
    device=c_int32,
    axes=c_int32,
    code=c_uint8,
    bits=c_uint8,
    lanes=c_uint16,
    shape=POINTER(c_int64),
    strides=POINTER(c_int64),
    offset=c_uint64,
)
Versioned = structure(major=c_uint32, minor=c_uint32, owner=c_void_p, deleter=c_void_p, flags=c_uint64, tensor=Tensor)
View = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, POINTER(Tensor))
Export = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, POINTER(c_void_p))
Delete = ctypes.PYFUNCTYPE(None, c_void_p)
CurrentStream = ctypes.PYFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p))
Table = structure(
    major=c_uint32,
    minor=c_uint32,
    older=c_void_p,
    allocate=c_void_p,
    export=Export,
    adopt=c_void_p,
    view=View,
    current_stream=CurrentStream,
)


class OldArray:
    """From before DLPack 1."""

    def __init__(self, dtype=F32, *, data=0x1000, offset=0, place=CUDA, device=0, shape=(2, 3), strides=(3, 1)):
        sizes = c_int64 * len(shape)
        self.tensor = Tensor(data, place, device, len(shape), *dtype, 1, sizes(*shape), sizes(*strides), offset)

    def __dlpack__(self):
        return new_capsule(ctypes.addressof(self.tensor), b"dltensor", None)


class VersionedArray(OldArray):
    def __init__(self, *arguments, major=1, flags=0, **keywords):
        super().__init__(*arguments, **keywords)
        self.managed = Versioned(major, 0, None, None, flags, self.tensor)

    def __dlpack__(self, max_version=None):
        return new_capsule(ctypes.addressof(self.managed), b"dltensor_versioned", None)


def framework(major=1, has_view=True):
    """A new array type with DLPack's table of functions, and with a current stream for each GPU in `streams`."""

    def view(array, tensor):
        tensor[0] = array.tensor
        Array.calls.append("view")
        return 0

    def export(array, managed):
        array.managed.deleter = ctypes.cast(delete, c_void_p)
        managed[0] = ctypes.addressof(array.managed)
        Array.calls.append("export")
        return 0

    @Delete
    def delete(_):
        Array.calls.append("delete")

    def current_stream(_, device, stream):
        stream[0] = Array.streams.get(device)
        return 0

    class Array(VersionedArray):
        table = Table(
            major,
            0,
            export=Export(export),
            view=View(view) if has_view else View(),
            current_stream=CurrentStream(current_stream),
        )
        __dlpack_c_exchange_api__ = new_capsule(ctypes.addressof(table), b"dlpack_exchange_api", None)

    Array.streams, Array.calls = {}, []
    return Array


class Driver:
    """Once this is loaded, it is the process's libcuda.so.1."""

    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))
        self.library.stream_on.restype = c_void_p
        self.library.take_driver_log_text.restype = self.library.describe_last_launch.restype = c_char_p
        self.stream_on = self.library.stream_on
        self.set_capturing = self.library.set_capturing

    def set_parameters(self, *sizes):
        self.library.set_parameters((c_size_t * len(sizes))(*sizes), c_size_t(len(sizes)))

    def take_log(self):
        return self.library.take_driver_log_text().decode().splitlines()

    @property
    def last_launch(self):
        grid, block, shared, stream, *arguments = self.library.describe_last_launch().decode().split()
        return SimpleNamespace(
            shape=(grid, block, int(shared)), stream=int(stream), arguments=list(map(bytes.fromhex, arguments))
        )
