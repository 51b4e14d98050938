"""Compare a reply's final answer with a reference.

The text is parsed into a small tree and evaluated in exact fractions, or to 120 digits where that is not
possible. Nothing is executed, and every step has a size limit, so the work is bounded with no timer or process.
"""
