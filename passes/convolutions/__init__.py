"""Brings each spelling of a convolution to one form, lays out its images, and trades its products for sums."""
