"""Models and what they cost: providers, tokenizers, prices and the meter."""
