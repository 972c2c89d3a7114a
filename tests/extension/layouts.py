import types

import probe


class Plain:
    def method(self, first, second):
        pass


print(probe.__doc__, probe.describe.__doc__)
numbers = [None, True, 0, -7, 2**40 + 5, 2.5]
texts = [b"raw", "plain", "é", "€uro", "😀"]
containers = [(1.0, 2), ["x"], {1: 2, 3: 4}, {1, 2, 3}, slice(1, "a"), types.CellType(b"")]
others = [Plain().method, Plain.method, ValueError(1, 2)]
classes = [bool, int, float, complex, str, bytes, bytearray, tuple, list, dict, set, type, BaseException, Plain]
for value in numbers + texts + containers + others + classes:
    print(probe.describe(value))
