import cmath
from cmath import inf, nan

for name in "sqrt", "log", "exp", "acos", "asin", "atanh", "acosh", "tanh", "cos":
    for z in complex(-2, 0.0), complex(-2, -0.0), 0, 1, 0.5 + 3j, 1000, complex(1, inf), complex(inf, nan):
        try:
            print(name, z, format(getattr(cmath, name)(z), ".12"))
        except (ValueError, OverflowError) as error:
            print(name, z, repr(error))
print(cmath.polar(-1), cmath.rect(2, -0.0), cmath.log(8, 2), cmath.isclose(1j, 1e-10 + 1j))
