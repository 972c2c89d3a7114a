import ctypes
import errno
import pickle
from ctypes import CDLL, CFUNCTYPE, POINTER, Structure, byref, c_char_p, c_double, c_int, c_long, c_void_p, sizeof


def attempt(action):
    try:
        print(action())
    except Exception as error:
        print(type(error).__name__, error)


print(sizeof(c_long), ctypes.alignment(c_double), c_int(2**32 - 1), ctypes.c_ubyte(257), ctypes.c_float(0.1))
print(ctypes.c_longdouble(-1.5).value, ctypes.c_wchar_p("é😀").value, c_void_p().value, ctypes.py_object([1]))
text = ctypes.create_string_buffer(b"abc", 6)
print(text.value, text.raw, text[::-1], ctypes.string_at(text, 2), bytes(ctypes.memoryview_at(text, 3)))
grid = (c_int * 2 * 2)((1, 2), (3, 4))
print(
    [list(row) for row in grid], memoryview(grid).shape, memoryview(grid).format, ctypes.cast(grid, POINTER(c_int))[:4]
)
number = c_int(5)
ctypes.pointer(number)[0] = 7
print(number, pickle.loads(pickle.dumps(number)), c_int.from_buffer(bytearray(b"\1\1\0\0")))
attempt(lambda: POINTER(c_int)()[0])
attempt(lambda: grid[2])


class Node(Structure):
    pass


class Header(ctypes.BigEndianStructure):
    _fields_ = [("kind", ctypes.c_uint16, 4), ("level", ctypes.c_int16, 12), ("length", ctypes.c_uint32)]


class Either(ctypes.Union):
    _fields_ = [("number", c_int), ("text", ctypes.c_char * 4)]


class Division(Structure):
    _fields_ = [("quotient", c_long), ("remainder", c_long)]


Node._fields_ = [("name", c_char_p), ("next", POINTER(Node))]
node = Node(b"first", ctypes.pointer(Node(name=b"second")))
print(node.next.contents.name, bool(node.next[0].next), sizeof(Node), Node.next.offset)
header = Header(3, -2, 258)
print(bytes(header).hex(), header.kind, header.level, header.length, Either(0x4241).text)

libc = CDLL("libc.so.6", use_errno=True)
libm = CDLL("libm.so.6")
libm.pow.argtypes, libm.pow.restype = (c_double, c_double), c_double
libc.ldiv.argtypes, libc.ldiv.restype = (c_long, c_long), Division
division = libc.ldiv(2**40 + 1, 2)
print(libc.strlen(b"four"), libm.pow(2, 0.5), division.quotient, division.remainder)
output = ctypes.create_string_buffer(40)
libc.snprintf(output, 40, b"%d %s %.2f", -3, b"x", c_double(2.5))
libc.sscanf(b"42", b"%d", byref(number))
print(output.value, number, libc.close(-1), ctypes.get_errno() == errno.EBADF)
values = (c_int * 4)(3, -1, 2, 0)
libc.qsort(values, 4, sizeof(c_int), CFUNCTYPE(c_int, POINTER(c_int), POINTER(c_int))(lambda a, b: a[0] - b[0]))
print(values[:])
thread, start = ctypes.c_ulong(), CFUNCTYPE(c_void_p, c_void_p)(lambda value: print("from a C thread", value))
libc.pthread_create(byref(thread), None, start, c_void_p(9))
libc.pthread_join(thread, None)
attempt(lambda: libm.pow(1))
attempt(lambda: libc.strlen(1.5))
print(hasattr(libc, "no_such_function"))
