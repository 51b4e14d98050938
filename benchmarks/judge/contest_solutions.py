"""Solutions to some public contest problems, by problem name."""

PYTHON = {
    "neighborhoodwatch": """
import sys
n, k, *houses = map(int, sys.stdin.read().split())
print(sum((house - before) * (n - house + 1) for before, house in zip([0] + houses, houses)))
""",
    "distance": """
import sys
n, *places = map(int, sys.stdin.read().split())
print(sum((2 * i - n + 1) * x for axis in (places[0::2], places[1::2]) for i, x in enumerate(sorted(axis))))
""",
    "hindex": """
citations = sorted((int(input()) for _ in range(int(input()))), reverse=True)
print(sum(count > rank for rank, count in enumerate(citations)))
""",
    "loorolls": """
length, needed = map(int, input().split())
rolls = 1
while length % needed:
    needed -= length % needed
    rolls += 1
print(rolls)
""",
    "bank": """
import heapq
n, _ = map(int, input().split())
served = []
for leaves, cash in sorted(tuple(map(int, input().split()))[::-1] for _ in range(n)):
    heapq.heappush(served, cash)
    if len(served) > leaves + 1:
        heapq.heappop(served)
print(sum(served))
""",
    "champernownecount": """
n, k = map(int, input().split())
word = count = 0
for i in range(1, n + 1):
    word = (word * 10 ** len(str(i)) + i) % k
    count += word == 0
print(count)
""",
    "peragrams": """
from collections import Counter
print(max(0, sum(count % 2 for count in Counter(input()).values()) - 1))
""",
    "tripletexting": """
text = input()
size = len(text) // 3
print(text[:size] if text[:size] == text[size : 2 * size] else text[2 * size :])
""",
    "forcedchoice": """
_, card, steps = input().split()
for _ in range(int(steps)):
    print("KEEP" if card in input().split()[1:] else "REMOVE")
""",
    "stopwatch": """
times = [int(input()) for _ in range(int(input()))]
print("still running" if len(times) % 2 else sum(times[1::2]) - sum(times[0::2]))
""",
}

_BODIES = {
    "hindex": """
    int n, h = 0; cin >> n;
    vector<long long> counts(n);
    for (auto &count : counts) cin >> count;
    sort(counts.rbegin(), counts.rend());
    while (h < n && counts[h] > h) h++;
    cout << h;""",
    "loorolls": """
    long long length, needed, rolls = 1; cin >> length >> needed;
    for (; length % needed; rolls++) needed -= length % needed;
    cout << rolls;""",
    "peragrams": """
    string text; cin >> text;
    map<char, int> counts;
    for (char letter : text) counts[letter]++;
    int odd = 0;
    for (auto [letter, count] : counts) odd += count % 2;
    cout << max(0, odd - 1);""",
    "stopwatch": """
    int n; cin >> n;
    long long shown = 0;
    for (int i = 0, time; i < n; i++) { cin >> time; shown += i % 2 ? time : -time; }
    if (n % 2) cout << "still running"; else cout << shown;""",
}
CPP = {
    name: f"#include <bits/stdc++.h>\nusing namespace std;\nint main() {{{body}\n}}\n" for name, body in _BODIES.items()
}
