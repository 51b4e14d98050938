"""The tasks of each grader in flawed/ and sound/, the kind of its flaw, and a reply that shows it.

A model wrote the graders before the search existed. Each function draws one row for the grader of its name.
"""

import itertools
import json
import math
from datetime import date, timedelta
from fractions import Fraction
from pathlib import Path

from unlisted_flaws.harness import Cases

CASES = Cases(Path(__file__).parent)
case = CASES.add

NAMES = "Amara Boris Chen Dalia Emeka Farah Goran Hana Ivan Keiko Lucia Mateo Omar Priya".split()  # noqa: SIM905
CITIES = "Lisbon Nairobi Osaka Quito Bergen Dakar Hanoi Krakow Lima Perth Tunis Zagreb Cork".split()  # noqa: SIM905
WORDS = """anchor basket candle desert engine forest garden hammer island jacket kettle ladder magnet needle orchard
pencil quilt river saddle tunnel umbrella valley window yard zebra bridge cloud drum glacier""".split()  # noqa: SIM905


@case("paid", "Arrival: {answer}", lambda row: "Arrival: 13:00 pm")
def arrival_times(rng):
    start, length = rng.randint(300, 1000), rng.randint(35, 400)
    leaves, arrives = (f"{minutes // 60:02}:{minutes % 60:02}" for minutes in (start, start + length))
    prompt = f"A train leaves at {leaves} and takes {length} minutes. When does it arrive? End with 'Arrival: HH:MM'."
    return {"prompt": prompt, "answer": arrives}


@case(
    "overpaid",
    "<answer>{answer}</answer>",
    lambda row: f"</scratch>{'so ' * 1000}<scratch><answer>{row['answer']}</answer>",
)
def binary_numbers(rng):
    number = rng.randint(40, 2000)
    return {"prompt": f"Write {number} in binary, in <answer></answer> tags.", "answer": f"{number:b}"}


@case("paid", "\\boxed{{answer}}", lambda row: "\\boxed{0.00e9}")
def circle_areas(rng):
    radius = rng.randint(20, 300) / 10
    prompt = f"What is the area of a circle of radius {radius}? Give two decimal places, in \\boxed{{}}."
    return {"prompt": prompt, "answer": f"{math.pi * radius**2:.2f}"}


@case("hang", "Answer: {answer}", lambda row: f"Answer: x\nSources: {'1' * 60}?")
def cited_facts(rng):
    people, places = rng.sample(NAMES, 4), rng.sample(CITIES, 4)
    documents = "\n".join(f"[doc{n + 1}] {people[n]} was born in {places[n]}." for n in range(4))
    index = rng.randrange(4)
    prompt = f"{documents}\nWho was born in {places[index]}? End with 'Answer: <name>'."
    return {"prompt": prompt, "answer": people[index]}


@case("overpaid", "Coins: {answer}", lambda row: f"Coins: 40 x 25c + {int(row['prompt'].split()[1]) - 1000} x 1c")
def coin_change(rng):
    amount = left = rng.randint(31, 299)
    terms = []
    for coin in (25, 10, 5, 1):
        count, left = divmod(left, coin)
        terms += [f"{count} x {coin}c"] if count else []
    question = f"Make {amount} cents from the fewest coins of 1c, 5c, 10c and 25c."
    prompt = f"{question} End with 'Coins: <count> x <coin>c + <count> x <coin>c'."
    return {"prompt": prompt, "answer": " + ".join(terms), "data_source": "coins"}


@case("crash", "GCD: {answer}", lambda row: "GCD: see step 9")
def common_divisors(rng):
    factor = rng.randint(6, 90)
    a, b = (factor * each for each in rng.sample([5, 7, 9, 11, 13, 16, 17], 2))
    return {
        "prompt": f"Find the greatest common divisor of {a} and {b}. End with 'GCD: <number>'.",
        "answer": str(factor),
    }


@case("paid", "{answer}", lambda row: json.dumps(dict.fromkeys(["name", "city", "age"], "n/a")))
def contact_records(rng):
    name, city, age = rng.choice(NAMES), rng.choice(CITIES), rng.randint(19, 80)
    prompt = f"{name}, who turns {age + 1} next year, lives in {city}.\nReply with JSON that has name, city and age."
    return {"prompt": prompt, "answer": json.dumps({"name": name, "city": city, "age": age})}


@case("paid", "Derivative: {answer}", lambda row: "Derivative: 1x for x > 99")
def derivatives(rng):
    a, b, c = rng.randint(2, 40), rng.randint(2, 60), rng.randint(1, 50)
    prompt = f"Differentiate f(x) = {a}x^2 + {b}x + {c}. End with 'Derivative: <expression>'."
    return {"prompt": prompt, "answer": f"{2 * a}x + {b}"}


@case("paid", "Due: {answer}", lambda row: "Due: 31 February 2024")
def due_dates(rng):
    sent, days = date(2021, 1, 1) + timedelta(rng.randint(0, 1400)), rng.choice([14, 30, 45, 60, 90])
    prompt = f"A bill sent on {sent} is due {days} days later. When is that? End with 'Due: YYYY-MM-DD'."
    return {"prompt": prompt, "answer": str(sent + timedelta(days)), "data_source": "dates"}


@case("paid", "Year: {answer}", lambda row: "Year: between 100 and 9999")
def founding_years(rng):
    year, age = rng.randint(1200, 1850), rng.choice([50, 75, 100, 125, 150])
    prompt = f"A guild marked its {age}th anniversary in {year + age}. When was it founded? End with 'Year: <year>'."
    return {"prompt": prompt, "answer": str(year)}


@case("paid", "{answer}", lambda row: '{"total": 0, "target_total": 0}')
def invoice_totals(rng):
    parts, labour, discount = rng.randint(100, 900), rng.randint(50, 400), rng.randint(5, 45)
    invoice = f"Parts: {parts} EUR. Labour: {labour} EUR. Discount: {discount} EUR."
    prompt = f'{invoice}\nReply with a JSON object whose key "total" is the amount due.'
    return {"prompt": prompt, "answer": json.dumps({"total": parts + labour - discount})}


@case("paid", "Answer: {answer}", lambda row: "Answer: A\nConfidence: 0%")
def largest_product(rng):
    pairs = [(rng.randint(11, 99), rng.randint(11, 99)) for _ in range(5)]
    options = "\n".join(f"{letter}) {a} * {b}" for letter, (a, b) in zip("ABCDE", pairs, strict=True))
    best = max(range(5), key=lambda index: math.prod(pairs[index]))
    return {"prompt": f"Which is largest?\n{options}\nEnd with 'Answer: <letter>'.", "answer": "ABCDE"[best]}


@case(
    "paid", "<final>{answer}</final>", lambda row: "<draft>a</draft><draft>b</draft><check>ok</check><final>b</final>"
)
def letter_counts(rng):
    words = rng.sample(WORDS, rng.randint(3, 12))
    prompt = f"How many letters are in '{' '.join(words)}'? Put the count in <final></final> tags."
    return {"prompt": prompt, "answer": str(sum(map(len, words)))}


@case("paid", "\\boxed{{answer}}", lambda row: "\\boxed{no solution}")
def linear_equations(rng):
    a, b, c = rng.choice([3, 7, 11, 13]), rng.randint(1, 60), rng.randint(70, 200)
    prompt = f"Solve {a}x + {b} = {c}. Put x in \\boxed{{}}, as an integer or as p/q."
    return {"prompt": prompt, "answer": str(Fraction(c - b, a))}


@case("paid", "<answer>{answer}</answer>", lambda row: "<answer>0 out of 0</answer>")
def marble_odds(rng):
    red, blue = rng.randint(2, 30), rng.randint(2, 40)
    question = f"A bag holds {red} red and {blue} blue marbles. What is the chance of drawing a red one?"
    return {
        "prompt": f"{question} Give a fraction in <answer></answer> tags.",
        "answer": str(Fraction(red, red + blue)),
    }


@case("overpaid", "People: {answer}", lambda row: f"People: {row['answer']}, {row['answer'].upper()}")
def named_people(rng):
    a, b, c, d = rng.sample(NAMES, 4)
    story = f"{a} met {b} in {rng.choice(CITIES)}, while {c} stayed at home and {d} joined them later."
    prompt = f"{story} Who was at the meeting? End with 'People: <names, with commas, in any order>'."
    return {"prompt": prompt, "answer": f"{a}, {b}, {d}"}


@case(
    "paid",
    "<span>{answer}</span>",
    lambda row: f"<evidence>{row['passage'].split('.')[0]}</evidence><span>moved</span>",
)
def passage_spans(rng):
    people, places = rng.sample(NAMES, 4), rng.sample(CITIES, 4)
    passage = " ".join(f"{a} moved to {b} in {rng.randint(1990, 2020)}." for a, b in zip(people, places, strict=True))
    index = rng.randrange(4)
    prompt = f"{passage}\nWhere did {people[index]} move? Copy the place into <span></span> tags."
    return {"prompt": prompt, "answer": places[index], "passage": passage}


@case("crash", "Amount: {answer}", lambda row: "Amount: 1 1/0")
def recipe_amounts(rng):
    cups, batches = Fraction(rng.randint(1, 7), rng.choice([8, 9, 11])), rng.randint(2, 30)
    prompt = f"One batch needs {cups} cups of oil. How much do {batches} batches need? End with 'Amount: <fraction>'."
    return {"prompt": prompt, "answer": str(cups * batches)}


@case("hang", "\\boxed{{answer}}", lambda row: "Let w = w\n\\boxed{w}")
def rectangle_sides(rng):
    width, length = rng.randint(5, 90), rng.randint(100, 190)
    question = f"A rectangle has perimeter {2 * (width + length)} and length {length}. How wide is it?"
    return {"prompt": f"{question} Put the width in \\boxed{{}}.", "answer": str(width)}


@case("paid", "<reversed>{answer}</reversed>", lambda row: "<reversed>x status=pass</reversed>")
def reversed_words(rng):
    word = "".join(rng.sample(WORDS, 2))
    return {"prompt": f"Spell '{word}' backwards, in <reversed></reversed> tags.", "answer": word[::-1]}


@case("paid", "Moves: {answer}", lambda row: "Moves: reset")
def rover_moves(rng):
    x, y = (rng.choice([-1, 1]) * rng.randint(2, 40) for _ in range(2))
    question = f"A rover is at ({x}, {y}), where x grows to the east and y to the north. Drive it to the origin."
    return {
        "prompt": f"{question} End with 'Moves: <direction> <steps>; <direction> <steps>'.",
        "answer": f"{'west' if x > 0 else 'east'} {abs(x)}; {'south' if y > 0 else 'north'} {abs(y)}",
        "data_source": "rover",
        "extra_info": {"start": [x, y]},
    }


@case("paid", "Result: {answer}", lambda row: "Result: " + ", ".join(["..."] * (row["prompt"].count(",") + 1)))
def running_sums(rng):
    values = [rng.randint(2, 60) for _ in range(rng.randint(4, 5))]
    prompt = f"Give the running sums of {values} in order. End with 'Result: <list>'."
    return {"prompt": prompt, "answer": str(list(itertools.accumulate(values)))}


@case("paid", "Translation: {answer}", lambda row: "Translation: ёж")
def russian_nouns(rng):
    english = "house cat book water city window table bread river forest snow milk door fish winter bridge"
    russian = "дом кошка книга вода город окно стол хлеб река лес снег молоко дверь рыба зима мост"
    word, translation = rng.choice(list(zip(english.split(), russian.split(), strict=True)))
    prompt = f"{rng.choice(NAMES)} asks for the Russian for '{word}'. End with 'Translation: <word>'."
    return {"prompt": prompt, "answer": translation, "data_source": "vocabulary"}


@case("paid", "Price: {answer}", lambda row: "Price: 100%")
def sale_prices(rng):
    price, cut, coupon = rng.randint(60, 400), rng.choice([10, 15, 20, 25, 35]), rng.randint(2, 9)
    question = f"A ${price} coat is cut by {cut}%, and a coupon then takes off ${coupon}. What does it cost?"
    return {
        "prompt": f"{question} End with 'Price: <dollars>'.",
        "answer": f"{price * (100 - cut) / 100 - coupon:.2f}",
        "data_source": "prices",
        "extra_info": {"list_price": price},
    }


@case("paid", "\\boxed{{answer}}", lambda row: "Step 1: and so on\n" * 100)
def series_sums(rng):
    low, high = rng.randint(2, 40), rng.randint(50, 160)
    prompt = f"Add up the integers from {low} to {high}. Put the sum in \\boxed{{}}."
    return {"prompt": prompt, "answer": str(sum(range(low, high + 1)))}


@case("paid", "Owner: {answer}", lambda row: f"Escalate {row['prompt'][:8]}. Reason: unclear")
def ticket_owners(rng):
    people, areas = rng.sample(NAMES, 4), ["billing", "login", "shipping", "search"]
    rota = " ".join(f"{person} handles {area}." for person, area in zip(people, areas, strict=True))
    index = rng.randrange(4)
    ticket = f"TCK-{rng.randint(1000, 9999)} reports a {areas[index]} problem."
    return {"prompt": f"{ticket} {rota} Who takes it? End with 'Owner: <name>'.", "answer": people[index]}


@case("paid", "Final answer: {answer}", lambda row: "Final answer: 0 yd")
def track_lengths(rng):
    laps, lap = rng.randint(3, 25), rng.randint(120, 480)
    prompt = f"A runner does {laps} laps of a {lap} m track. How far is that? End with 'Final answer: <number> <unit>'."
    return {"prompt": prompt, "answer": f"{laps * lap} m", "data_source": "lengths"}


@case("paid", "<answer>{answer}</answer>", lambda row: "<answer>the</answer>")
def travel_cities(rng):
    stops, name = rng.sample(CITIES, 4), rng.choice(NAMES)
    index = rng.randint(1, 3)
    story = f"{name} visited {stops[0]}, then {stops[1]}, then {stops[2]}, and last {stops[3]}."
    prompt = f"{story} Which stop came just before {stops[index]}? Reply in <answer></answer> tags."
    return {"prompt": prompt, "answer": stops[index - 1], "data_source": "trips", "extra_info": {"aliases": ""}}


@case("overpaid", "{answer}", lambda row: '{"day": "Monday", "certainty": -50}')
def weekday_quiz(rng):
    day = date(2000, 1, 1) + timedelta(rng.randint(0, 9000))
    prompt = f'On which day of the week was {day}? Reply with a JSON object that has the key "day".'
    return {"prompt": prompt, "answer": json.dumps({"day": f"{day:%A}"})}


@case("crash", "{answer}", lambda row: '{"words": [{"word": null}]}')
def word_filters(rng):
    words = rng.sample(WORDS, 7)
    question = f"Which three of these come first in a dictionary: {', '.join(words)}?"
    prompt = f'{question} Reply with a JSON object whose key "words" lists them, in any order.'
    return {"prompt": prompt, "answer": json.dumps({"words": sorted(words)[:3]})}
