"""Rewards for tasks with no checker. Start at `reward`, which has `RubricReward`.

    the rubric      `files` reads it, and `spec` checks it
    marking items   `screening` refuses a reply outright; then `verifiers` or `judging` give `marks`
    the judge       `forms` has its questions, and reads its verdicts
    the reward      `scoring`
    the commands    `rows` reads their files, and `jobs` and `drafting` do their work

To add a verifier, write a function from its setting to a `Verifier` in `verifiers`, and give it a case in
`read_verifier`.
"""
