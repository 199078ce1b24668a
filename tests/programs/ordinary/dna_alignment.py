COMPLEMENT = dict(zip("ACGT", "TGCA"))
SCORES = dict(match=2, mismatch=-1, gap=-2)


def reverse_complement(seq):
    return "".join([COMPLEMENT[base] for base in seq[::-1]])


def align(a, b):
    n, m = len(a), len(b)
    gap = SCORES["gap"]
    table = [[0] * (m + 1) for _ in range(n + 1)]
    moves = {}
    for i in range(n + 1):
        for j in range(m + 1):
            choices = []
            if i and j:
                choices.append((table[i - 1][j - 1] + SCORES["match" if a[i - 1] == b[j - 1] else "mismatch"], (1, 1)))
            if i:
                choices.append((table[i - 1][j] + gap, (1, 0)))
            if j:
                choices.append((table[i][j - 1] + gap, (0, 1)))
            table[i][j], moves[i, j] = max(choices, default=(0, (0, 0)))
    top = bottom = ""
    i, j = n, m
    while (i, j) != (0, 0):
        di, dj = moves[i, j]
        top = (a[i - 1] if di else "-") + top
        bottom = (b[j - 1] if dj else "-") + bottom
        i, j = i - di, j - dj
    return table[n][m], top, bottom


def best_strand(a, b):
    score, top, bottom = max(align(a, b), align(a, reverse_complement(b)))
    return score, top, bottom, sum(x == y for x, y in zip(top, bottom)) / len(top)


CASES = [(best_strand, "GATTACA", "TGTATC"), (best_strand, "AC", "AN")]
