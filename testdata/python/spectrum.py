"""Spends its time in numpy, in zlib and in Python itself."""
import json
import zlib

import numpy


class Signal:
    def __init__(self, size: int) -> None:
        self.values = numpy.random.default_rng(0).random(size)

    def spectrum(self) -> numpy.ndarray:
        return numpy.abs(numpy.fft.rfft(self.values))

    def median(self) -> float:
        return float(numpy.median(self.values))


def peaks(spectrum: numpy.ndarray) -> list[int]:
    return sorted(range(20000), key=lambda at: spectrum[at])[-4000:]


def save(report: object) -> bytes:
    return zlib.compress(json.dumps(report).encode())


def main() -> None:
    signal = Signal(1 << 18)
    for _ in range(150):
        save({"median": signal.median(), "peaks": peaks(signal.spectrum())})


main()
