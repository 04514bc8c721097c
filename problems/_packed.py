"""Bit strings as kernels hold them: 64 bits to a word, the first bit highest, the spare bits zero."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from problems._addresses import intrinsic
from problems._jit import step

Words = NDArray[np.uint64]
Integers = NDArray[np.int64]
Reals = NDArray[np.float64]


def word_count(bits: int) -> int:
    return -(-bits // 64)


def pack(strings: ArrayLike) -> Words:
    """Pack zeros and ones along the last axis."""
    packed = np.packbits(np.asarray(strings, dtype=bool), axis=-1)
    padded = np.zeros((*packed.shape[:-1], 8 * word_count(8 * packed.shape[-1])), np.uint8)
    padded[..., : packed.shape[-1]] = packed
    return padded.view(">u8").astype(np.uint64)


def unpack(words: Words, bits: int) -> Integers:
    return np.unpackbits(words.astype(">u8").view(np.uint8), axis=-1, count=bits).astype(np.int64)


@intrinsic
def _ctpop(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@step
def ones(word: np.uint64) -> int:
    """How many bits of a word are set."""
    return int(np.int64(_ctpop(word)))


@step
def bit(words: Words, position: int) -> int:
    return int(np.int64(words[np.uint64(position >> 6)] >> np.uint64(~position & 63))) & 1


@step
def flip(words: Words, position: int) -> None:
    words[np.uint64(position >> 6)] ^= np.uint64(1) << np.uint64(~position & 63)


@step
def field(words: Words, start: int, width: int) -> int:
    """Read 1 to 63 neighbouring bits as an unsigned integer, the first bit highest."""
    index, offset = np.uint64(start >> 6), start & 63
    word = words[index] << np.uint64(offset)
    if offset + width > 64:
        word |= words[index + np.uint64(1)] >> np.uint64(64 - offset)
    return int(np.int64(word >> np.uint64(64 - width)))


@step
def copy(source: Words, destination: Words) -> None:
    for index in range(len(source)):
        destination[index] = source[index]


@step
def same(first: Words, second: Words) -> bool:
    differences = np.uint64(0)
    for index in range(len(first)):
        differences |= first[index] ^ second[index]
    return differences == 0
