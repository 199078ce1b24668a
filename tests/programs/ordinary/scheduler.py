from collections import deque
from dataclasses import dataclass, field


@dataclass
class Task:
    name: str
    minutes: int
    needs: set[str] = field(default_factory=set)
    start: int | None = None

    def __str__(self):
        hours, minutes = divmod(self.start, 60)
        return f"{hours}:{minutes:02} {self.name}"


def schedule(specs, workers):
    tasks = {}
    for spec in specs:
        head, _, needs = spec.partition("<")
        name, minutes = head.split("=")
        tasks[name] = Task(name, int(minutes), set(needs.split(",")) if needs else set())
    free = [0] * workers
    finished = {}
    ready = deque(t for t in tasks.values() if not t.needs)
    while ready:
        task = ready.popleft()
        worker = free.index(min(free))
        task.start = max([free[worker]] + [finished[n] for n in task.needs])
        free[worker] = finished[task.name] = task.start + task.minutes
        ready.extend(t for t in tasks.values() if task.name in t.needs and t.needs <= finished.keys())
    if stuck := tasks.keys() - finished.keys():
        raise RuntimeError("cycle among " + ", ".join(sorted(stuck)))
    return [str(t) for t in sorted(tasks.values(), key=lambda t: (t.start, t.name))]


CASES = [(schedule, ["dig=50", "buy=20", "pour=45<dig,buy", "roof=5<pour"], 2), (schedule, ["a=1<b", "b=1<a"], 1)]
