"""Read tests that are written in Python, without running them, into a `Plan` for the tester. Start at `planning`.

`source`      one piece of Python, compiled
`flow`        which expressions hold what the candidate gave, and which what it was given
`ownership`   which names are the candidate's
`boundary`    what cannot be judged from another process, and what must be shared with it
`rewriting`   puts the tester's guards around comparisons that too little would pass
`arguments`   whether changing an argument could make a test easier
`scripts`     what a file leaves for its runner to call
"""
