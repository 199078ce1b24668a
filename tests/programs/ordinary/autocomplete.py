from itertools import islice


class Trie:
    __slots__ = ("children", "count")

    def __init__(self):
        self.children = {}
        self.count = 0

    def insert(self, word):
        node = self
        for ch in word:
            node = node.children.setdefault(ch, Trie())
        node.count += 1

    def find(self, prefix):
        node = self
        for ch in prefix:
            if (node := node.children.get(ch)) is None:
                return None
        return node

    def __contains__(self, word):
        node = self.find(word)
        return node is not None and node.count > 0

    def words(self, prefix=""):
        if self.count:
            yield prefix
        for ch in sorted(self.children):
            yield from self.children[ch].words(prefix + ch)


def complete(words, prefix, limit):
    trie = Trie()
    for word in words:
        trie.insert(word.casefold())
    node = trie.find(prefix)
    return prefix in trie, list(islice(node.words(prefix), limit)) if node else []


CASES = [(complete, ["Car", "cart", "care", "dog", "cat"], "car", 2), (complete, ["a"], "b", 2)]
