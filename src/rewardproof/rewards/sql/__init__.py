"""Compare a query's result with the reference's, on SQLite.

reward      `SQLReward`: finds the query and the database, and has a worker process run the rest
comparing   both results, and whether their order counts
database    a connection that can only read, under a step limit
variants    changed copies of the data, on which a query that only spells out the result gives itself away
"""
