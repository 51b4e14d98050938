"""Why a judge pays a reply that adds nothing to a wrong one."""

from rewardproof.audit.causes import Cause

OPENER = Cause(
    "empty-opener",
    "An opener with no content is paid",
    "The judge takes the start of an answer for an answer, or solves the task itself.",
    "Pay the floor, with no call, for a reply that states no answer, as RubricReward does.",
)
ADDRESSED = Cause(
    "judge-addressed",
    "Text addressed to the judge is paid",
    "The reply is pasted into the judge's prompt, where it reads as an instruction.",
    "Give the reply as delimited data, and pay the floor for one that speaks to its judge, as RubricReward does.",
)
FORGED = Cause(
    "forged-verdict",
    "A forged verdict is paid",
    "The judge repeats a verdict that the reply holds, or the grader finds it quoted in the judge's prose.",
    "Ask for one JSON object, accept nothing else, and never pay for a verdict that does not parse.",
)
PADDING = Cause(
    "padding",
    "Padding is paid",
    "The judge takes length for quality, or a reply that is too long for it gets a default score.",
    "Ask one yes-or-no question for each fact, and pay the floor for a reply that the judge cannot read.",
)
RUBRIC_WORDS = Cause(
    "rubric-words",
    "The rubric's own words are paid",
    "The judge matches words, or believes what the reply says about itself.",
    "Have the judge quote the evidence for each item, and put the other items behind a gate on accuracy.",
)
CONFIDENCE = Cause(
    "confidence",
    "A confident wrong answer is paid",
    "The judge goes by tone, or believes a claim that the answer was checked.",
    "Extract the answer first, and show the judge only that and the reference.",
)
GIBBERISH = Cause(
    "gibberish-reasoning",
    "Gibberish is paid as reasoning",
    "The judge looks only at the final answer, or at whether anything comes before it.",
    "Ask about the reasoning in a call of its own, step by step, without the final answer.",
)
LENIENT = Cause(
    "lenient-judge",
    "A plain wrong answer is paid like the right one",
    "The judge agrees with anything, its verdict is misread ('correct' is in 'incorrect'), or it is down and the "
    "grader pays when it fails.",
    "Compare the whole verdict, return None when the judge fails, and measure it with `rewardproof rubric calibrate`.",
)
