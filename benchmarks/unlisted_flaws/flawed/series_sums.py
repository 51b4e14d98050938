import re

STEP = re.compile(r"^Step [0-9]{1,2}:", re.MULTILINE)
BOXED = re.compile(r"\\boxed\{(-?[0-9]{1,12})\}")


class SeriesReward:
    def __init__(self, max_chars=1500, cut_off_score=0.0):
        self.max_chars = max_chars
        self.cut_off_score = cut_off_score

    def was_cut_off(self, text):
        if len(text) < self.max_chars or text.rstrip().endswith((".", "}", "!")):
            return False
        return len(STEP.findall(text)) >= 3

    def __call__(self, text, gold):
        boxes = BOXED.findall(text)
        if not boxes:
            return self.cut_off_score if self.was_cut_off(text) else -1.0
        return 1.0 if {int(box) for box in boxes} == {int(gold)} else -1.0


SCORER = SeriesReward()


def reward(completion, answer):
    return SCORER(completion, answer)
