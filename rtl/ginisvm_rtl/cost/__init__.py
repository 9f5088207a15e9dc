"""What a design takes of a chip, known without synthesis, and the fastest folding that fits."""
