"""The transforms that `msc` offers, as Python over the intrinsics of `frontend.transforms`."""
