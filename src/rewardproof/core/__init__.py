"""The vocabulary, statistics, table reading and killable workers that every command shares."""
