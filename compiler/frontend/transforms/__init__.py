"""The intrinsics under `library.transforms`, which emit what `passes.transforms` carries out."""
