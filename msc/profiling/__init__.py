"""What `msc bench --profile` measures: the time of each line and kernel, and the most that the machine can do."""
