"""Attacks on a reward for short answers. Start at `tasks`.

references, layouts, labels        how a right answer is read off a row, and written as a box, an action or a class
blind/                             attacks that never see the answer
hostile, growth                    replies that try to break the grader
near_misses, rewrites, reasoning   wrong and right replies that are made from the answer; `queries` for SQL
diagnosis                          which cause a paid reply shows
"""
