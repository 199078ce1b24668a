"""What only a GPU build needs: which code runs on the device, how its threads share it, and the copies."""
