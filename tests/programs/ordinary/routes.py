import heapq
from collections import defaultdict


def shortest_path(edges, source, target):
    graph = defaultdict(list)
    for u, v, w in edges:
        graph[u].append((v, w))
        graph[v].append((u, w))
    dist = {node: float("inf") for node in graph}
    dist[source] = 0
    previous = {}
    queue = [(0, source)]
    while queue:
        d, node = heapq.heappop(queue)
        if node == target:
            break
        if d > dist[node]:
            continue
        for neighbour, weight in graph[node]:
            if d + weight < dist[neighbour]:
                dist[neighbour] = d + weight
                previous[neighbour] = node
                heapq.heappush(queue, (d + weight, neighbour))
    else:
        return None
    path = [target]
    while path[-1] in previous:
        path.append(previous[path[-1]])
    return dist[target], " -> ".join(reversed(path))


ROADS = [("a", "b", 1.5), ("b", "c", 2.0), ("a", "c", 4.0), ("x", "y", 1.0)]
CASES = [(shortest_path, ROADS, "a", "c"), (shortest_path, ROADS, "a", "y")]
