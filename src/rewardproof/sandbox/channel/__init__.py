"""The tests' end of a function test. It runs in a confined process of its own, and trusts nothing that comes back.

`remote`    the conversation with the candidate, whose end is `guest.calls`
`held`      stand-ins for the candidate's objects, which are never asked to judge themselves
`mirrors`   builds those stand-ins, and their classes
`lending`   what the candidate may do with the tests' own objects
`meter`     whose time it is, for the judge to read
"""
