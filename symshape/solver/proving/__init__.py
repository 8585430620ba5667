"""How a scope stores conditions, and proves and bounds formulas from them."""
