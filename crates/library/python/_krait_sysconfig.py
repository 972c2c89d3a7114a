"""The variables that CPython's build records for sysconfig, as they hold for Krait."""

import os
import sys

_MULTIARCH: str = sys.implementation._multiarch
_LIBRARY: str = os.path.dirname(__file__)

build_time_vars: dict[str, str | int] = {
    "ABIFLAGS": "",
    "AR": "ar",
    "ARFLAGS": "rcs",
    "BINDIR": os.path.dirname(os.path.realpath(sys.executable)),
    "BINLIBDEST": _LIBRARY,
    "CC": "cc",
    "CCSHARED": "-fPIC",
    "CFLAGS": "-O2",
    "CXX": "c++",
    "EXE": "",
    "EXT_SUFFIX": f".cpython-314-{_MULTIARCH}.so",
    "HAVE_GETRANDOM": 1,
    "HOST_GNU_TYPE": _MULTIARCH.replace("-linux", "-unknown-linux"),
    "LDCXXSHARED": "c++ -shared",
    "LDSHARED": "cc -shared",
    "LDVERSION": "3.14",
    "LIBDEST": _LIBRARY,
    "MACHDEP": "linux",
    "MULTIARCH": _MULTIARCH,
    "Py_DEBUG": 0,
    "Py_ENABLE_SHARED": 0,
    "Py_GIL_DISABLED": 0,
    "SHLIB_SUFFIX": ".so",
    "SIZEOF_LONG": 8,
    "SIZEOF_SIZE_T": 8,
    "SIZEOF_VOID_P": 8,
    "SIZEOF_WCHAR_T": 4,
    "SOABI": f"cpython-314-{_MULTIARCH}",
    "TZPATH": "/usr/share/zoneinfo:/usr/lib/zoneinfo:/usr/share/lib/zoneinfo:/etc/zoneinfo",
    "VERSION": "3.14",
    "WITH_DOC_STRINGS": 1,
    "exec_prefix": sys.base_exec_prefix,
    "prefix": sys.base_prefix,
}
