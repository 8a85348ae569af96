"""Pictures as NumPy arrays: H×W or H×W×3, in RGB order, with values on 0..255."""
