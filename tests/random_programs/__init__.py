"""Random torch programs, held against eager torch. `benchmarks/hunt_torch.py` runs many of them."""
