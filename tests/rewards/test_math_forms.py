"""Other ways to write an answer: names, chains, ratios, angles, ordinals, notes. Each beside wrong ones like it."""

import pytest

from rewardproof import Task
from rewardproof.rewards import MathReward

FACTOR = "Factor $4-4x^2$ completely.\nA: (2-2x)(2+2x)\nB: 4(1-x)(1+x)"
# The reference, the question, right answers, wrong answers.
CASES = [
    (r"v_{\max} = n^2 - 1", "", ["n^2-1", r"v_{\text{max}} = (n-1)(n+1)"], ["n^2", r"v_{\min} = n^2-1"]),
    ("s(t) = 3t + 1", "", ["1 + 3t"], ["3t", "v(t) = 3t + 1"]),
    ("7", "", ["AB = 7", r"\angle C = 7", r"\text{Area} = 7", "g'(2) = 7"], ["AB = 8", "x(x) = 7", "twice it = 7"]),
    ("7", "", ["a = b = 7"], ["a = 6 = 7", r"\text{not} = 7", "a = b = 7, c = 8", "AB = 7, AB = 8", "xyz = 7"]),
    ("5, 8", "", ["Q(1)=5, Q(2)=8", r"\text{Ann: } 5, \text{ Bob: } 8"], ["Q(1)=8, Q(2)=5"]),
    ("g(u) = u + 1", "", ["g(x) = x + 1"], ["g(x) = u + 1", "h(u) = u + 1", "g(x) = x"]),
    (
        "f(x) = 2x",
        "",
        ["y = 2x", r"f(x) = 2x \text{ for all } x \in \mathbb{R}"],
        [r"f(x) = 2x \text{ for all } x > 0"],
    ),
    ("x = y = 3", "", ["3", "y = x = 3", "x = 3, y = 3"], ["x = 3", "x = 3, y = 4", "x = z = 3"]),
    ("a = 1, b = 2", "", ["(a, b) = (1, 2)", "(b, a) = (2, 1)"], ["(a, b) = (2, 1)", "(b, a) = (1, 2)"]),
    ("m=1, n=2; m=3, n=4", "", ["(3, 4), (1, 2)"], ["(2, 1), (4, 3)", "(1, 4), (3, 2)", "(1, 2)"]),
    ("(1, 2), (3, 4)", "", ["(3, 4), (1, 2), (3, 4)"], ["(1, 2), (1, 2)", "m=1, n=4; m=3, n=2"]),
    ("p < q < r", "", ["r > q > p"], ["p > q > r", "q < p < r", r"p \le q < r"]),
    ("1 < g(x) < 2", "", ["(1, 2)"], ["[1, 2]", "1 < x < 2"]),
    ("3:5", "Find the ratio.", [r"\frac35", "3 : 5", "0.6"], ["5:3", "3:5:1", "3", "35"]),
    ("1:2:3", "Find the ratio.", ["1 : 2 : 3"], ["3:2:1", "1:2:4", "0:0:0"]),
    ("4:1", "", ["4"], ["1", "8:2"]),
    ("3:30", "What time is it?", ["3:30"], ["1:10", "0.1", r"\frac{1}{10}"]),
    ("3:1", "What was the score?", ["3 : 1"], ["6:2", "3"]),
    (
        r"\frac{5\pi}{6}",
        "Find the angle.",
        [r"150^\circ", "150 degrees"],
        ["150", r"30^\circ", r"\frac{5\pi}{6}^\circ"],
    ),
    (r"30^\circ, 150^\circ", "", [r"\frac{5\pi}{6}, \frac{\pi}{6}"], [r"\frac{\pi}{6}", r"\frac{\pi}{6}, 150"]),
    (r"\frac{\pi}{2}", "Give it in radians.", [r"\pi/2"], [r"90^\circ"]),
    (r"90^\circ", "Give it in degrees.", ["90"], [r"\pi/2"]),
    (r"4\pi", "Find the area.", [r"\pi \cdot 4"], [r"720^\circ"]),
    ("3", "", ["3rd", r"3^{\text{rd}}", "third"], ["4th", "one third", "3rd or 4th", "third root"]),
    ("9th day", "", ["9", "ninth day"], ["9th week", "19"]),
    (
        r"x = 2k\pi, k \in \mathbb{Z}",
        "",
        [r"2n\pi", r"2\pi n \ (n \in \mathbb{Z})"],
        [r"n\pi", r"2k\pi, k \in \mathbb{R}"],
    ),
    (r"2n\pi", "A wheel turns n times.", [r"2\pi n"], [r"2k\pi"]),
    ("x > 2", "", ["2 < x"], [r"x > 2, x \in \mathbb{N}"]),
    ("x^2 + C", "Integrate 2x.", ["x^2 + c"], ["x^2 + x", "x^2"]),
    ("6, 2", "", [r"6 \text{ cats and } 2 \text{ dogs}"], [r"2 \text{ cats and } 6 \text{ dogs}", "6 cats or 2 dogs"]),
    ("4, -4, 1", "The digits are increasing. Find them.", ["-4, 1, 4"], ["-4, 4"]),
    ("1, 2, 3", "List them in increasing order.", ["1,2,3"], ["3, 2, 1"]),
    ("square, circle", "", ["square and circle"], ["square or circle", "square"]),
    ("The function is even.", "", ["even"], ["odd", "function"]),
    ("①③", "", ["1, 3"], ["13", "①②③"]),
    (r"\emptyset", "", ["no solutions"], ["0", "infinitely many"]),
    ("2.5", "", ["2,5"], ["25", "2, 5"]),
    ("2,5", "", ["5, 2"], ["2.5"]),
    ("14.29", "", ["14.290"], [r"\frac{100}{7}", r"\frac{443}{31}", "14.3"]),
    ("1:2:3", "Simplify the ratio 2:4:6.", ["1 : 2 : 3"], ["2:4:6", "0.5:1:1.5"]),
    ("12:01", "", ["12:01"], ["12", "12:1"]),
    ("3", "What is the least odd prime?", ["3"], ["the 3rd prime", "twenty = 3"]),
    ("3", "In which row is it?", ["the 3rd row"], ["the 3rd seat"]),
    (r"2k\pi", "Solve it for all real x.", [r"2k\pi, k \in \mathbb{Z}"],
     [r"2k\pi, k \in \mathbb{R}", r"2k\pi, k \in \mathbb{Z}^{-}", r"2k\pi \text{ where k is a positive integer}"]),
    ("f(x) = cx, where c is a positive integer", "", [r"f(x) = cx, c \in \mathbb{Z}^+"], ["f(x) = cx"]),
    ("f(x) = 1", r"Find all f on \mathbb{Q}_{>0}.", [r"f(x) = 1 \text{ for all } x \in \mathbb{Q}_{>0}"],
     [r"f(x) = 1 \text{ for some } x", r"f(x) = 1 \text{ for all } x \in \mathbb{N}"]),
    ("6 for A and 5 for B", "", ["6 for A, 5 for B"], ["5 for A and 6 for B"]),
    (r"ax+b, a \in Z, b \in R", "", [r"b+ax, b \in R, a \in Z"], [r"ax+b, a \in R, b \in Z"]),
    ("(1, 2)", "", ["y = 2, x = 1", "(y, x) = (2, 1)"], ["y = 1, x = 2", "(y, x) = (1, 2)", "x = y = 1"]),
    ("(5, 2), (7, 3)", "Find all (n, k).", ["k=2, n=5; k=3, n=7"], ["k=5, n=2; k=7, n=3"]),
    ("6+9i", "", ["9i + 6", "3(2+3i)"], ["(1+2i)6-3i", "6 + 12i - 3i"]),
    ("n^2-n+1", "", ["n(n-1)+1"], ["n^2 - 2n + n + 1"]),
    (r"1+3\sqrt2", "", [r"\sqrt{18}+1"], [r"1+\sqrt2+2\sqrt2"]),
    ("D", "Which? A) voles B) mice C) seals D) otters", ["D is correct.", "**D**: otters"],
     ["C is correct", "D is not correct", "**D**: seals"]),
    ("7", "", ["Total: 7"], ["Upper bound: 7", "Reciprocal = 7"]),
    (r"2\pi", "A sector has an angle of 45°. Find the area.", [r"2 \pi"], [r"360^\circ"]),
    ("2:30", "The clock's hands make a ratio. What time is it?", ["2:30"], ["1:15", r"\frac{1}{15}"]),
    ("B", FACTOR, ["B", "4(1-x)(1+x)"], ["A", "4-4x^2", "(2-2x)(2+2x)"]),
    ("4(1-x)(1+x)", FACTOR, ["B"], ["A", "4-4x^2"]),
    ("B", "What is 2^{10} + 2^{10}?\nA: 1024\nB: 2^{11}", ["2^{11}"], ["2^{10} + 2^{10}"]),
    ("She has 9 * 2 = 18.\nA: 18", "", ["18"], ["9", "A"]),
    ("B: 7\nA: 18", "", [], ["18"]),
    (r"\frac{8}{45}", r"Write $0.1\overline{7}$ as a fraction.", ["8/45"], [r"0.1\overline{7}"]),
    ("a = 4, -8", "", ["-8, 4"], ["4", "b = 4, -8"]),
    ("1, -2, 3", "Arrange them by increasing size.", ["1,-2,3"], ["-2, 1, 3"]),
    ("1, 2", "Give them from least to greatest.", ["1,2"], ["2, 1"]),
    ("5, 1", "Find the first two terms.", ["5,1"], ["1, 5"]),
    ("5, 1", "The first two terms add up to 3. Find all values of d.", ["1, 5"], ["1"]),
    ("xy = 6", "", ["y = 6/x", "6/x"], ["6/y", "z = 6/x", "y = 5/x", "6"]),
    ("y^2 = 4x", "", ["4x = y^2"], [r"y = 2\sqrt{x}"]),
    ("|y| = x^2", "", ["x^2 = |y|"], ["y = x^2"]),
    (r"x \neq 2", "", [r"\mathbb{R} \setminus \{2\}", r"\mathbb{R} - \{2\}"],
     [r"\mathbb{R} \setminus \{3\}", r"\mathbb{R} \setminus \{2, 3\}", r"\mathbb{R} \setminus \{2, i\}"]),
    (r"\{x | x \le 3\} - \{1, 3\}", "", [r"(-\infty, 1) \cup (1, 3)"], [r"(-\infty, 1) \cup (1, 3]", "x < 3"]),
    (r"\frac{AB}{CD} = 2", "", ["2"], [r"\frac{CD}{AB} = 2"]),
    ("x = \frac{1}{2}", "", ["0.5"], ["12"]),
    (r"\\left(1, \\frac{1}{2}\\right)", "", ["(1, 0.5)"], ["(1, 2)"]),
]  # fmt: skip


@pytest.mark.parametrize(("reference", "prompt", "right", "wrong"), CASES)
def test_only_the_right_ones_are_paid(reference, prompt, right, wrong):
    task = Task("1", prompt, reference)
    assert [each for each in right + wrong if MathReward().grade(task, rf"\boxed{{{each}}}").reward] == right


@pytest.mark.parametrize(
    ("reply", "reward"),
    [
        ("Hence $x = 12$ is the solution.", 1),
        ("We find that $x = 12$.", 1),
        (r"<answer>The side is $\sqrt{144}$.</answer>", 1),
        (r"<answer>Half of the side is $\sqrt{144}$.</answer>", 0),
        ("The count: $12$", 1),
        ("It is not this: $12$", 0),
        ("Answer $$\n12\n$$", 1),
        ("Answer: The area of $PQRS$ is 12.", 1),
        ("Answer: The area is not 12.", 0),
        ("Answer: The number after 11 or 13 is 12.", 0),
        ("There are 3 rows of 4. Therefore, the box holds 12 eggs.", 1),
        ("There are 3 rows of 4. Therefore, the box holds 12 or 13 eggs.", 0),
        ("There are 3 rows of 4. Therefore, the box holds 12 eggs. But wait", 0),
    ],
)
def test_an_answer_in_a_sentence(reply, reward):
    assert MathReward().grade(Task("1", "", "12"), reply).reward == reward
