"""Run function tests. All of this runs in a confined process of its own, since a dataset's code is not trusted.

`main`          takes the judge's orders, and reports
`plan`          what it is told about tests that are written in Python
`python_tests`  runs those; `collection` has pytest run what they define, after a `rehearsal`
`namespace`     their globals; `guards` for their weak spots; `surroundings` for what they patch or write
`pairs`         tests that are arguments and an expected result
`failures`      says why a test failed
"""
