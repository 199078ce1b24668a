from collections import defaultdict
from itertools import accumulate


def read_rows(text):
    header, *lines = text.strip().splitlines()
    columns = [name.strip() for name in header.split(",")]
    for line in lines:
        row = dict(zip(columns, line.split(",")))
        yield {"region": row["region"], "item": row["item"], "units": int(row["units"]), "price": float(row["price"])}


def summarise(text):
    rows = list(read_rows(text))
    revenue = defaultdict(lambda: defaultdict(float))
    for row in rows:
        revenue[row["region"]][row["item"]] += row["units"] * row["price"]
    totals = {region: round(sum(items.values()), 2) for region, items in revenue.items()}
    ranking = sorted(totals.items(), key=lambda kv: -kv[1])
    biggest = max(rows, key=lambda row: row["units"])
    note = "{item} sold {units} in the {region}".format(**biggest)
    return ranking, list(accumulate(total for _, total in ranking)), note, f"{totals}"


CASES = [(summarise, "region, item, units, price\nnorth,tea,3,2.35\nsouth,tea,10,2.1\nnorth,jam,1,4e0\n")]
