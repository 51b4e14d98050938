"""What an audit prints and writes: the summary, the page, a test for each flaw, and the baseline."""
