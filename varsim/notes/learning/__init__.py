"""What variance and bias do to training on tabular problems."""
