"""The computer's side of the serial link. Nothing here imports Amaranth."""
