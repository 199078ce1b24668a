"""Networks, with MindSpore's conventions."""
