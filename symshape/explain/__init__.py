"""What an analysis found, as data and as text."""
