"""Network training. The only package that imports torch."""
