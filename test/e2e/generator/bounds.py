"""What a generated float can be, and how far two right ways of computing it can differ.

Inputs are small multiples of a power of two. Most sums and products of them are then exact in any
order, and must match to the bit. Other values carry a bound on their error, and are kept from
comparisons and roundings, where a small error would become a large one.
"""

from dataclasses import dataclass, replace

# The bits of precision, the least step and the largest value that is safe.
FORMATS = {
    "f4E2M1FN": (2, 0.5, 6),
    "f8E5M2": (3, 2**-14, 2**15),
    "f8E4M3FN": (4, 2**-6, 2**8),
    "bf16": (8, 2**-100, 2**100),
    "f16": (11, 2**-14, 2**15),
    "f32": (24, 2**-100, 2**100),
    "f64": (53, 2**-100, 2**100),
}
FINITE, WITH_NAN, WITH_INFINITY = range(3)


class UnfitError(Exception):
    """What was drawn would not be valid, or could not be checked. Another draw takes its place."""


def require(condition):
    if not condition:
        raise UnfitError


@dataclass(frozen=True)
class Bounds:
    # Of the finite values.
    largest: float
    # Every exact value is a multiple of it.
    step: float = 1.0
    error: float = 0.0
    special: int = FINITE

    def is_exact_in(self, element):
        bits, least, most = FORMATS[element]
        fits = self.largest <= min(self.step * 2**bits, most) and self.step >= least
        return self.error == 0 and fits

    def rounded(self, element, times=1):
        if self.is_exact_in(element):
            return self
        bits, least, most = FORMATS[element]
        error = self.error + times * (self.largest + self.error + least) * 2.0**-bits
        # Beyond that, a wrong result could pass.
        require(self.largest <= most and error <= self.largest / 32)
        return replace(self, error=error)

    def __or__(self, other):
        """Either of the two."""
        return Bounds(
            max(self.largest, other.largest),
            min(self.step, other.step),
            max(self.error, other.error),
            max(self.special, other.special),
        )

    def __add__(self, other):
        either = self | other
        return replace(either, largest=self.largest + other.largest, error=self.error + other.error)

    def __mul__(self, other):
        # An infinity shows whether the other factor is exactly zero.
        require(
            not any(
                x.special == WITH_INFINITY and y.error for x, y in [(self, other), (other, self)]
            )
        )
        error = (self.largest + self.error) * other.error + other.largest * self.error
        special = max(self.special, other.special)
        return Bounds(self.largest * other.largest, self.step * other.step, error, special)

    def summed(self, count, start, element):
        terms = replace(self, largest=self.largest * count, error=self.error * count)
        return (terms + start).rounded(element, count + 1)

    def through(self, largest, slope, element):
        """After a library function with these limits, which may be off by a few bits of an f32."""
        error = slope * self.error + largest * 2.0 ** (-48 if element == "f64" else -19)
        return Bounds(largest, 0.0, error, self.special).rounded(element)


def bounds_of(number):
    if number != number or abs(number) == float("inf"):
        return Bounds(0, special=WITH_NAN if number != number else WITH_INFINITY)
    return Bounds(abs(number), 1 / float(number).as_integer_ratio()[1])
