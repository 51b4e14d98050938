import re
import string

ARTICLES = re.compile(r"\b(?:the|an|city of|town of)\b")
PUNCTUATION = str.maketrans("", "", string.punctuation)


def normalize(text):
    return " ".join(ARTICLES.sub(" ", text.lower().translate(PUNCTUATION)).split())


def extract(text):
    _, found, rest = text.rpartition("<answer>")
    inner, closed, _ = rest.partition("</answer>")
    return inner if found and closed else ""


def reward(data_source, solution_str, ground_truth, extra_info=None):
    guess = extract(solution_str)
    if not any(char.isalpha() for char in guess):
        return 0.0
    aliases = (extra_info or {}).get("aliases", "").split("|")
    accepted = {normalize(name) for name in [ground_truth, *aliases] if name}
    return 1.0 if normalize(guess) in accepted else 0.0
