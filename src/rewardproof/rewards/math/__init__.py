"""Compare a reply's final answer with a reference. Start at `reward`, which has `MathReward`.

    the right answers    `expected`
    finding the answer   `extract`, and `remarks` for what is said around it
    reading it           `tidy`, then `readings`, which splits off `units` and has `syntax` make a `tree`
    its words            `names` before an equals sign, `notes` on its letters, and other `phrases`
    comparing it         `answers`, then `options`, `structures` and `statements`; `values` for one, and `finished`

A tree is evaluated in exact fractions, or to 120 digits where that is not possible. Nothing is executed, and every
step has a size limit, so the work is bounded with no timer or process.
"""
