"""Seeded random programs, and upstream MLIR's answers for them."""
