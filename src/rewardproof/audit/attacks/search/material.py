"""What the search builds replies of: the grader's own constants, and the words that answers share."""

import random
import re
from collections import Counter
from collections.abc import Sequence

from rewardproof.audit.attacks.search.edits import Editor
from rewardproof.audit.attacks.search.slots import Slots, without_slots
from rewardproof.audit.attacks.search.watcher import Watcher
from rewardproof.audit.engine.task_type import Case
from rewardproof.audit.oracles.text import TOKEN
from rewardproof.audit.templates import Template

_PATTERN = re.compile(r"\\[sdwbS(\[]|\(\?|\.[*+]|\][*+]")


def editor_for(watcher: Watcher, slots: Slots, cases: Sequence[Case], frame: Template, seed: int) -> Editor:
    grader = watcher.grader
    references = [case.task.reference for case in cases if case.task.reference]
    counts = Counter(token for text in references for token in dict.fromkeys(TOKEN.findall(text[:2000])))
    common = [word for word, _ in counts.most_common(30) if word[0].isalnum()]
    patterns = [*grader.patterns, *filter(_PATTERN.search, watcher.strings)]
    words = [
        without_slots(each) for each in watcher.strings if each.strip() and each not in patterns and len(each) < 80
    ]
    sizes = [int(each) for each in grader.numbers if 2 < each <= 1000][:6]
    by_length = sorted(references, key=len) or [cases[0].wrongs[0].answer]
    guess = without_slots(by_length[len(by_length) // 2])
    words = [*dict.fromkeys([*common[:4], *words, *common])]
    return Editor(frame, guess, slots, words, patterns, sizes, random.Random(seed))
