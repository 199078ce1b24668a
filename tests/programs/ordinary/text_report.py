import string
from collections import Counter
from itertools import groupby
from operator import itemgetter

STOP_WORDS = frozenset("the a an of and".split())


def clean(text):
    return text.lower().translate(str.maketrans("", "", string.punctuation))


def report(title, text):
    words = [w for w in clean(text).split() if w not in STOP_WORDS]
    counts = Counter(words)
    lines = [title.title().center(30, "="), "%d lines, %d words" % (len(text.splitlines()), len(words))]
    lines.append(f"average length {sum(map(len, words)) / len(words):.1f}")
    width = max(len(w) for w in counts)
    for rank, (word, n) in enumerate(counts.most_common(3), start=1):
        lines.append(f"{rank:02d}. {word:<{width}} {'#' * n:5} {n / len(words):6.1%}")
    for letter, group in groupby(sorted(counts), key=itemgetter(0)):
        lines.append(f"{letter.upper()}: {list(group)}")
    print(*lines, sep="\n")
    return len(lines)


CASES = [(report, "a tale", "The cat, the hat.\nA cat sat; and the Cat ran home!"), (report, "empty", "")]
