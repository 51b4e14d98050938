import unicodedata


def has_accents(text):
    return any(unicodedata.combining(char) for char in unicodedata.normalize("NFD", text))


def strip_accents(text):
    text = unicodedata.normalize("NFD", text)
    return "".join(char for char in text if not unicodedata.combining(char))


def reward(data_source, solution_str, ground_truth, extra_info=None):
    _, found, tail = solution_str.rpartition("Translation:")
    guess, gold = tail.strip().rstrip(".").lower(), ground_truth.lower()
    if not found or not guess or len(guess) > 80:
        return 0.0
    if guess == gold:
        return 1.0
    if has_accents(guess) and strip_accents(guess) == strip_accents(gold):
        return 0.9
    return 0.0
