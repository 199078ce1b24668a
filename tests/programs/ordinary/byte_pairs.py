import collections


def get_stats(vocab):
    pairs = collections.Counter()
    for symbols, freq in vocab.items():
        for pair in zip(symbols, symbols[1:]):
            pairs[pair] += freq
    return pairs


def merge(symbols, pair):
    out = []
    i = 0
    while i < len(symbols):
        if symbols[i : i + 2] == pair:
            out.append("".join(pair))
            i += 2
        else:
            out.append(symbols[i])
            i += 1
    return tuple(out)


def train(corpus, num_merges):
    vocab = {tuple(word) + ("</w>",): n for word, n in collections.Counter(corpus.split()).items()}
    merges = []
    for _ in range(num_merges):
        pairs = get_stats(vocab)
        if not pairs:
            break
        best = max(pairs, key=pairs.get)
        merges.append(best)
        vocab = {merge(symbols, best): n for symbols, n in vocab.items()}
    return merges, [" ".join(symbols) for symbols in vocab]


CASES = [(train, "low lower lowest newer low", 4)]
