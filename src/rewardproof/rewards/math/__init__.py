"""Compare a reply's final answer with a reference. Start at `reward`, which has `MathReward`.

    finding the answer   `extract`
    reading it           `tidy`, then `readings`, which splits off `units` and has `syntax` make a `tree`
    comparing it         `answers`, then `structures` and `statements`; `values` for one value, and `finished`

A tree is evaluated in exact fractions, or to 120 digits where that is not possible. Nothing is executed, and every
step has a size limit, so the work is bounded with no timer or process.
"""
