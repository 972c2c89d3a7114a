"""A chain of `yield from` passes on sent values, returns and exceptions, and each level is running meanwhile."""
import sys
import traceback


def leaf(chain):
    sent = yield "first"
    names, frame = [], sys._getframe()
    while frame:
        names.append(frame.f_code.co_name)
        frame = frame.f_back
    sent = yield sent, names, [level.gi_running for level in chain]
    if sent == "raise":
        raise KeyError(sent)
    return sent


def middle(inner):
    result = yield from inner
    yield "middle got", result
    return "middle done"


def guarded(inner):
    try:
        yield "outer got", (yield from inner)
    except KeyError as error:
        yield [(entry.name, entry.line) for entry in traceback.extract_tb(error.__traceback__)]


def run(last):
    chain = []
    chain.append(leaf(chain))
    chain.append(middle(chain[-1]))
    chain.append(guarded(chain[-1]))
    top = chain[-1]
    return [next(top), top.send("hello"), top.send(last), *top, [level.gi_running for level in chain]]


for last in ("return", "raise"):
    first = run(last)
    print(first, all(run(last)[2:] == first[2:] for _ in range(3000)))

for bounds in ((None, None), (2, -2), (-50, 50), (7, 3)):
    print(range(10)[slice(*bounds)], range(20, -7, -3)[slice(*bounds)])
print(str.__getitem__("hello", slice(4)))
