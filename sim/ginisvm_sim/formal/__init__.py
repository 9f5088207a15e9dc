"""Proofs about the generated hardware. See docs/proofs.md."""
