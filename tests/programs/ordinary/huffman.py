import heapq
from collections import Counter


class Node:
    def __init__(self, freq, char=None, left=None, right=None):
        self.freq = freq
        self.char = char
        self.left = left
        self.right = right

    def __lt__(self, other):
        return self.freq < other.freq


def assign(node, prefix, codes):
    if node.char is not None:
        codes[node.char] = prefix or "0"
        return
    assign(node.left, prefix + "0", codes)
    assign(node.right, prefix + "1", codes)


def compress(text):
    heap = [Node(freq, char) for char, freq in Counter(text).items()]
    heapq.heapify(heap)
    while len(heap) > 1:
        a, b = heapq.heappop(heap), heapq.heappop(heap)
        heapq.heappush(heap, Node(a.freq + b.freq, left=a, right=b))
    codes = {}
    assign(heap[0], "", codes)
    bits = "".join(codes[c] for c in text)
    bits += "0" * (-len(bits) % 8)
    packed = bytes(int(bits[i : i + 8], 2) for i in range(0, len(bits), 8))
    return codes, packed.hex()


CASES = [(compress, "abracadabra alakazam"), (compress, "")]
