"""`msc.shard`: turns one program into the program of each rank. `partition.py` has the steps."""
