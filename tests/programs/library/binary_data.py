"""`bytearray`, codecs, `struct`, and numbers as bytes."""

import struct

LOG = bytearray(b"log")


def edit(raw, byte):
    buffer = bytearray(raw)
    buffer[0] = byte
    buffer += b"zz"
    buffer[1:3] = b"Q"
    LOG.append(buffer.pop())
    return bytes(buffer), sum(buffer), buffer == raw, raw + buffer, buffer.find(b"z"), LOG.hex(" ", 2)


def sieve(limit):
    is_prime = bytearray([1]) * limit
    for n in range(2, limit):
        is_prime[n * n :: n] = bytes(len(range(n * n, limit, n)))
    return [n for n, flag in enumerate(is_prime) if flag]


def decoded(raw):
    return raw.decode("latin-1"), raw.decode(errors="replace"), raw.decode("ascii", "ignore")


def round_trip(raw):
    return raw.decode().encode("ascii", "replace")


def as_bytes(number, size):
    raw = number.to_bytes(size, "little", signed=True)
    return raw, int.from_bytes(raw, "big", signed=True), (number / 8).as_integer_ratio(), (number / 3).hex()


def packed(number, real):
    raw = struct.pack("<h2xd?", number, real, number)
    return raw, struct.unpack("<h2xd?", raw), struct.unpack_from(">Hf", raw, 1)


CASES = [
    (edit, b"abcd", 66),
    (edit, b"abcd", 256),
    (edit, b"x", 0),
    (sieve, 30),
    (decoded, b"a\xc3\xa9\xe2\x82 \xed\xa0\x80\xf0\x9f\x98\x80\xff"),
    (round_trip, "é€a".encode()),
    (round_trip, b"\xc0\x80"),
    (as_bytes, -129, 2),
    (as_bytes, 128, 1),
    (packed, -2, 2.5),
    (packed, 1 << 15, 0.0),
]
